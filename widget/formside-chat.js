// <formside-chat form="KEY" control="NAME">: the Copilot's window. See docs/embedding.md.

import { AcceptedValues } from "./accepted-values.js";
import { Chat } from "./chat.js";
import { pageReady } from "./dom.js";
import { ignoreDoubleClicks } from "./double-click.js";
import { styles } from "./styles.js";
import { TokenSource } from "./tokens.js";

class FormsideChat extends HTMLElement {
  static observedAttributes = ["display", "lang", "token"];
  #tokens = new TokenSource(this);
  #accepted = new AcceptedValues(this);
  #states = this.attachInternals().states;
  #chat; // of the present user
  #opened;
  #listeners;

  get conversation() {
    return this.#chat?.session.opening?.id;
  }

  /** Sends a prompt, and returns whether the server accepted it. */
  async send(text) {
    const chat = await this.#whenOpened();
    chat.frame.open();
    return chat.send({ text, attachments: [] });
  }

  /** Starts Fill from document, and returns whether the server accepted it. */
  async fill() {
    return (await this.#whenOpened()).composer.send(true);
  }

  async reset() {
    const chat = await this.#whenOpened();
    if (await chat.attempt(() => chat.session.clear())) chat.emit("reset");
  }

  connectedCallback() {
    if (!this.shadowRoot) {
      this.attachShadow({ mode: "open" }).adoptedStyleSheets = [styles];
      ignoreDoubleClicks(this.shadowRoot);
      this.#createChat();
    }
    const { signal } = (this.#listeners = new AbortController());
    addEventListener("offline", () => this.#chat.render(), { signal });
    addEventListener("online", () => (this.#chat.render(), this.#chat.catchUp()), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || this.#chat.catchUp(), { signal });
    const langObserver = new MutationObserver(() => this.#chat.updateLanguage(document.documentElement.lang));
    langObserver.observe(document.documentElement, { attributeFilter: ["lang"] });
    signal.onabort = () => langObserver.disconnect();
    this.#open();
  }

  disconnectedCallback() {
    this.#listeners.abort();
    this.#chat.session.stopStreaming();
  }

  attributeChangedCallback(name, oldValue, newValue) {
    if (!this.#chat || oldValue === newValue) return;
    if (name === "display") this.#chat.frame.updateLayout();
    if (name === "lang") this.#chat.updateLanguage();
    if (name === "token") this.#onTokenChange(oldValue, newValue);
  }

  /** Keeps the window only if the server says that the new token is the same user's. */
  #onTokenChange(oldToken, newToken) {
    const chat = this.#chat;
    this.#tokens.forget();
    if (oldToken && !newToken) return this.#replaceChat(true);
    if (oldToken && !chat.session.client.user) return this.#replaceChat(false);
    this.#opened = this.#opened.then(async () => (await chat.open()) || chat !== this.#chat || this.#replaceChat(false));
  }

  /** Starts again with a new window, so that nothing of the last user is left in it. */
  #replaceChat(dropsDraft) {
    this.#chat.end(dropsDraft);
    this.#createChat();
    if (this.isConnected) this.#open();
  }

  #createChat() {
    const layout = this.#chat?.frame.layout;
    this.#chat = new Chat(this, { tokens: this.#tokens, accepted: this.#accepted, states: this.#states, layout, onUserGone: (isReplaced) => this.#replaceChat(isReplaced) });
    this.shadowRoot.replaceChildren(this.#chat.frame.element);
  }

  #open() {
    const chat = this.#chat;
    chat.frame.updateLayout(true);
    this.#opened = Promise.all([chat.updateLanguage(), pageReady]).then(() => chat.open());
  }

  /** Waits until the present user's chat has opened, and returns it. The user can change meanwhile. */
  async #whenOpened() {
    for (let awaited; awaited !== this.#opened; ) await (awaited = this.#opened);
    return this.#chat;
  }
}

customElements.define("formside-chat", FormsideChat);
