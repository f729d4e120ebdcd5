// Connects the frame, transcript and composer to one user's session. Extras are given this object.

import { ApiClient } from "./api.js";
import { Composer } from "./composer.js";
import { button, element, icon, keepTranslated, retranslate, setProps } from "./dom.js";
import { WINDOW_EXTRAS } from "./extras.js";
import { inLanguage, loadLanguage, t } from "./i18n.js";
import { Session } from "./session.js";
import { Transcript } from "./transcript.js";
import { WindowFrame } from "./window-frame.js";

const MAX_DELAY = 2 ** 31 - 1; // of setTimeout

export class Chat {
  #lifetime = new AbortController();
  /** Aborted when the user has gone. */
  signal = this.#lifetime.signal;
  #note = element("p", { className: "note" });
  #newerVersion = element("p", { className: "newer", hidden: true }, t("This chat has a newer version."), button(t("Start a new chat"), () => this.host.reset()));
  #offline = element("p", { className: "offline", ariaLive: "polite" });
  #errorBox = element("div", { className: "trouble", role: "alert" });
  #announcer = element("div", { className: "unseen", role: "status" });
  #mounted = new Set();
  #accepted;
  #appliedSettings;
  #error;
  #languageRequest;
  #expiryTimer;

  constructor(host, { tokens, accepted, states, layout, onUserGone }) {
    this.host = host;
    this.#accepted = accepted;
    const { signal } = this;
    const session = (this.session = new Session(host, new ApiClient(tokens, signal, onUserGone), signal, (user) => this.#onIdentified(user)));
    this.transcript = new Transcript(this);
    this.composer = new Composer(this);
    this.frame = new WindowFrame(host, { states, layout, signal, onReset: () => host.reset(), focus: () => this.composer.focus() });
    this.frame.window.append(this.#note, this.#newerVersion, this.transcript.element, this.#offline, this.#errorBox, this.composer.element, this.#announcer);
    this.#showIn("en");
    keepTranslated(this.frame.element);
    session.addEventListener("change", () => this.render());
    session.addEventListener("conversation", ({ detail }) => this.emit("conversation", detail));
    session.addEventListener("prompt", ({ detail: { text } }) => this.emit("prompt", { text }));
    session.addEventListener("end", ({ detail }) => this.#onAnswerEnd(detail));
    session.addEventListener("error", ({ detail }) => this.showError(detail, () => this.open()));
    host.addEventListener("formside-decided", () => this.catchUp(), { signal }); // on a proposal, in the form's own fields
  }

  open() {
    return this.attempt(() => this.session.open());
  }

  catchUp() {
    return this.session.opening ? this.session.resume().catch(() => {}) : this.open();
  }

  end(dropsDraft) {
    if (dropsDraft) this.session.dropDraft();
    clearTimeout(this.#expiryTimer);
    this.#lifetime.abort();
  }

  async updateLanguage(tag = this.session.preferences.language) {
    const { host, session } = this;
    const wanted = host.lang || tag || host.closest("[lang]")?.lang || navigator.language;
    const request = (this.#languageRequest = loadLanguage(wanted));
    const code = await request;
    const asked = wanted === code || /[^\w-]/.test(wanted) ? code : `${wanted}, ${code}`; // the form may have it
    if (!code || request !== this.#languageRequest || asked === session.client.language) return;
    session.client.language = asked;
    if (!session.opening?.language) this.#showIn(code);
    // For the texts that the server writes. A conversation that is just opening has asked in the earlier language.
    if (session.opening) this.catchUp();
    else session.refresh();
  }

  /** Returns a Translatable as a string, in this window's language. */
  translate(text) {
    return inLanguage(this.frame.element.lang, () => String(text));
  }

  /** Sends a prompt, and returns whether the server accepted it. */
  async send(prompt, retry = () => this.send(prompt)) {
    if (!prompt.text.trim()) return false;
    this.announce("");
    this.transcript.scrollToEnd();
    return this.attempt(() => this.session.send(prompt), retry);
  }

  /** Sends a prompt, and moves the focus off the button, which will be removed. */
  sendFromButton(text, attachments = [], fill = false) {
    this.composer.focus();
    if (!this.session.isSending) this.send({ text, attachments, fill });
  }

  /** Runs `action` and shows any error. Returns whether it succeeded. */
  async attempt(action, retry = () => this.attempt(action)) {
    this.showError(null);
    try {
      await action();
      return true;
    } catch (error) {
      this.showError(error, retry);
      return false;
    }
  }

  async showError(error, retry) {
    this.#error = error;
    if (this.#errorBox.matches(":focus-within")) this.composer.focus();
    this.#errorBox.replaceChildren();
    if (!error || this.signal.aborted) return;
    console.error(`Formside: ${error.code ?? error.name}: ${error.detail ?? error.message}`);
    const errors = error.code !== "unreachable" && (await import("./extras/errors.js").catch(() => {}));
    if (error !== this.#error) return;
    const content = errors ? errors.describeError(error) : t("The server cannot be reached.");
    this.#errorBox.append(element("p", { className: "error" }, element("span", { content }), retry ? button(t("Try again"), retry) : ""));
    this.transcript.stopLoading();
    this.frame.stopLoading();
    this.frame.markUnread();
  }

  announce(text) {
    setProps(this.#announcer, { content: text });
  }

  emit(name, detail = {}) {
    if (!this.signal.aborted) this.host.dispatchEvent(new CustomEvent(`formside-${name}`, { bubbles: true, composed: true, detail }));
  }

  render() {
    if (this.signal.aborted) return;
    const { opening, isDisconnected } = this.session;
    const isOffline = isDisconnected || !navigator.onLine;
    if (isOffline !== this.#offline.hasChildNodes()) this.#offline.replaceChildren(...(isOffline ? [element("span", { content: t("You are offline. Reconnecting…") })] : []));
    this.composer.render();
    if (!opening) return;
    if (this.#appliedSettings !== JSON.stringify(opening)) this.#applySettings(opening);
    this.transcript.render();
  }

  #showIn(code) {
    this.frame.element.lang = code;
    for (const part of [this.frame.element, this.frame.window]) retranslate(part, code);
  }

  async #onIdentified({ id, expiresIn, preferences }) {
    this.#accepted.keepOnlyFor(id);
    clearTimeout(this.#expiryTimer);
    if (expiresIn) this.#expiryTimer = setTimeout(() => this.host.isConnected && this.catchUp(), Math.min(expiresIn * 1000, MAX_DELAY));
    const before = this.session.preferences.language;
    this.session.preferences = preferences;
    if (preferences.language && preferences.language !== before) await this.updateLanguage();
  }

  #applySettings(opening) {
    this.#appliedSettings = JSON.stringify(opening);
    if (opening.language) import("./form-language.js").then(({ showInFormLanguage }) => showInFormLanguage(this, (code) => this.#showIn(code)));
    this.frame.applySettings(opening);
    this.#newerVersion.hidden = !this.session.isOutdated;
    const reference = element("b", {}, opening.reference);
    const audited = opening.audited ? [icon("shield"), " ", t("This conversation is being audited (%(reference)s).", { reference }), " "] : [];
    const learnMore = element("a", { href: new URL(opening.learnMore, import.meta.url), target: "_blank", rel: "noopener", content: t("Learn more") });
    this.#note.replaceChildren(element("span", {}, ...audited, t("Answers are generated by AI."), " ", learnMore));
    for (const extra of WINDOW_EXTRAS) {
      if (this.#mounted.has(extra) || !extra.needs(opening, this.host)) continue;
      this.#mounted.add(extra);
      extra.load().then(({ mount }) => mount(this));
    }
  }

  #onAnswerEnd(answer) {
    this.frame.markUnread();
    if (answer.state !== "complete" || this.signal.aborted) return;
    this.announce(this.transcript.textOf(answer));
    if (Object.keys(answer.outputs).length) this.emit("outputs", { values: answer.outputs, targets: answer.targets });
    this.emit("response", { text: answer.text });
  }
}
