// Where a message is written.

import { assign, element, iconButton } from "./dom.js";
import { t } from "./text.js";

export class Composer {
  #chat;
  #field = element("textarea", { rows: 1, ariaLabel: t("Message"), onkeydown: (event) => this.#key(event), oninput: () => this.#typed() });
  #hint = element("p", { id: "hint" });
  #keys = iconButton("keyboard", t("Enter key"), async () => (await import("./extras/enter-menu.js")).toggle(this.#keys, this.#chat));
  #send = iconButton("up", t("Send"), () => this.send(), "filled");
  #stop = iconButton("stop", t("Stop"), () => this.#cancel(), "filled");
  /** Files that wait here, or a promise of them: `ids()` gives null if one was refused. */
  attachments = { ids: () => [], clear() {} };
  buttons = element("div", { className: "buttons" });
  element = element("div", { className: "foot" }, element("div", { className: "composer" }, this.#field, this.buttons, this.#keys, this.#send, this.#stop), this.#hint);

  constructor(chat) {
    this.#chat = chat;
    this.#field.setAttribute("aria-describedby", "hint");
    this.#keys.ariaExpanded = "false";
    chat.session.addEventListener("draft", () => this.#showDraft());
    this.draw();
  }

  get #enterSends() {
    const mode = this.#chat.session.preferences.sendMode;
    return mode === "multiline" ? !this.#field.value.includes("\n") : mode !== "on";
  }

  focus() {
    this.#field.focus();
  }

  draw() {
    const { opening, preferences, isRunning } = this.#chat.session;
    if ((isRunning ? this.#send : this.#stop).matches(":focus")) this.focus();
    this.#send.hidden = isRunning;
    this.#stop.hidden = !isRunning;
    this.#keys.hidden = !preferences.mayChooseSendMode;
    assign(this.#field, { placeholder: opening?.inputHelp ?? "" });
    assign(this.#hint, this.#enterSends
      ? { className: "unseen", says: t("Enter sends. Shift+Enter starts a new line.") }
      : { className: "hint", says: t("%(keys)s sends.", { keys: /Mac|iP/.test(navigator.platform) ? "Cmd+Enter" : "Ctrl+Enter" }) });
  }

  async send() {
    const { session } = this.#chat;
    const text = this.#field.value;
    const waiting = await this.attachments;
    const attachments = await waiting.ids();
    if (session.isSending || session.isRunning || !attachments) return;
    if (!(await this.#chat.send({ text, attachments }, () => this.send()))) return;
    waiting.clear();
    if (session.draft.startsWith(text)) session.draft = session.draft.slice(text.length);
    this.#showDraft();
  }

  #cancel() {
    const { session } = this.#chat;
    this.#chat.attempt(() => session.client.request("POST", `${session.path}/cancel`));
  }

  #typed() {
    this.#chat.session.draft = this.#field.value;
    this.draw();
  }

  #showDraft() {
    if (this.#field.value !== this.#chat.session.draft) this.#field.value = this.#chat.session.draft;
    this.draw();
  }

  // Safari confirms an input method's candidate with an Enter that only its keyCode gives away.
  #key(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    if (!(event.ctrlKey || event.metaKey || this.#enterSends)) return;
    event.preventDefault();
    this.send();
  }
}
