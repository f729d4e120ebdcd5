// <formside-chat form="KEY" control="NAME">: the Copilot's window. See docs/embedding.md.

import { Chat } from "./chat.js";
import { retranslate } from "./dom.js";
import { styles } from "./styles.js";
import { language, languages, useLanguage } from "./text.js";

// The host's own scripts can set `values` and `getToken` until the page is ready.
const pageReady = new Promise((resolve) => {
  if (document.readyState === "complete" || performance.getEntriesByType("navigation")[0]?.domContentLoadedEventStart) setTimeout(resolve);
  else document.addEventListener("DOMContentLoaded", () => setTimeout(resolve));
});

class FormsideChat extends HTMLElement {
  static observedAttributes = ["display", "lang", "token"];
  #chat;
  #opened;
  #connection;

  get conversation() {
    return this.#chat?.session.opening?.id;
  }

  /** Resolves to whether the server took the prompt. */
  async send(text) {
    await this.#opened;
    this.#chat.frame.open();
    return this.#chat.send({ text, attachments: [] });
  }

  async reset() {
    await this.#opened;
    if (await this.#chat.attempt(() => this.#chat.session.clear())) this.#chat.raise("reset");
  }

  connectedCallback() {
    const chat = (this.#chat ??= this.#build());
    const { signal } = (this.#connection = new AbortController());
    const catchUp = () => (chat.session.opening ? chat.session.rejoin().catch(() => {}) : chat.open());
    languages.addEventListener("change", () => (this.#translate(), chat.session.opening && catchUp()), { signal });
    addEventListener("offline", () => chat.draw(), { signal });
    addEventListener("online", () => (chat.draw(), catchUp()), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || catchUp(), { signal });
    const pageLanguage = new MutationObserver(() => this.#speak(document.documentElement.lang));
    pageLanguage.observe(document.documentElement, { attributeFilter: ["lang"] });
    signal.onabort = () => pageLanguage.disconnect();
    chat.frame.place(true);
    this.#translate();
    this.#opened = Promise.all([this.#speak(), pageReady]).then(() => chat.open());
  }

  disconnectedCallback() {
    this.#connection.abort();
    this.#chat.session.hangUp();
  }

  attributeChangedCallback(name, before, now) {
    if (!this.#chat || before === now) return;
    if (name === "display") this.#chat.frame.place();
    if (name === "lang") this.#speak();
    if (name === "token") this.#opened = this.#opened.then(() => this.#chat.open());
  }

  #build() {
    const chat = new Chat(this);
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [styles];
    root.append(chat.frame.element);
    return chat;
  }

  #speak(tag = this.#chat.session.preferences.language) {
    return useLanguage(this.lang || tag || this.closest("[lang]")?.lang || navigator.language);
  }

  #translate() {
    this.#chat.frame.element.lang = language;
    retranslate(this.shadowRoot);
  }
}

customElements.define("formside-chat", FormsideChat);
