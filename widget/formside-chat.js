// <formside-chat form="KEY" control="NAME">: the Copilot's window. See docs/embedding.md.

import { Chat } from "./chat.js";
import { retranslate } from "./dom.js";
import { language, languageEvents, setLanguage } from "./i18n.js";
import { styles } from "./styles.js";

// The host's own scripts can set `values` and `getToken` until the page is ready.
const pageReady = new Promise((resolve) => {
  if (document.readyState === "complete" || performance.getEntriesByType("navigation")[0]?.domContentLoadedEventStart) setTimeout(resolve);
  else document.addEventListener("DOMContentLoaded", () => setTimeout(resolve));
});

class FormsideChat extends HTMLElement {
  static observedAttributes = ["display", "lang", "token"];
  #chat;
  #opened;
  #listeners;

  get conversation() {
    return this.#chat?.session.opening?.id;
  }

  /** Sends a prompt, and returns whether the server accepted it. */
  async send(text) {
    await this.#opened;
    this.#chat.frame.open();
    return this.#chat.send({ text, attachments: [] });
  }

  async reset() {
    await this.#opened;
    if (await this.#chat.attempt(() => this.#chat.session.clear())) this.#chat.emit("reset");
  }

  connectedCallback() {
    const chat = (this.#chat ??= this.#createChat());
    const { signal } = (this.#listeners = new AbortController());
    const catchUp = () => (chat.session.opening ? chat.session.resume().catch(() => {}) : chat.open());
    languageEvents.addEventListener("change", () => (this.#translate(), chat.session.opening && catchUp()), { signal });
    addEventListener("offline", () => chat.render(), { signal });
    addEventListener("online", () => (chat.render(), catchUp()), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || catchUp(), { signal });
    const langObserver = new MutationObserver(() => this.#updateLanguage(document.documentElement.lang));
    langObserver.observe(document.documentElement, { attributeFilter: ["lang"] });
    signal.onabort = () => langObserver.disconnect();
    chat.frame.updateLayout(true);
    this.#translate();
    this.#opened = Promise.all([this.#updateLanguage(), pageReady]).then(() => chat.open());
  }

  disconnectedCallback() {
    this.#listeners.abort();
    this.#chat.session.stopStreaming();
  }

  attributeChangedCallback(name, oldValue, newValue) {
    if (!this.#chat || oldValue === newValue) return;
    if (name === "display") this.#chat.frame.updateLayout();
    if (name === "lang") this.#updateLanguage();
    if (name === "token") this.#opened = this.#opened.then(() => this.#chat.open());
  }

  #createChat() {
    const chat = new Chat(this);
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [styles];
    root.append(chat.frame.element);
    return chat;
  }

  #updateLanguage(tag = this.#chat.session.preferences.language) {
    return setLanguage(this.lang || tag || this.closest("[lang]")?.lang || navigator.language);
  }

  #translate() {
    this.#chat.frame.element.lang = language;
    retranslate(this.shadowRoot);
  }
}

customElements.define("formside-chat", FormsideChat);
