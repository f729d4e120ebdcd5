// The message box, with its Send and Stop buttons.

import { element, iconButton, setProps } from "./dom.js";
import { t } from "./i18n.js";

export class Composer {
  #chat;
  #field = element("textarea", { rows: 1, dir: "auto", ariaLabel: t("Message"), onkeydown: (event) => this.#onKeyDown(event), oninput: () => this.#onInput() });
  #hint = element("p", { id: "hint" });
  #sendModeButton = iconButton("keyboard", t("Enter key"), async () => (await import("./extras/send-mode-menu.js")).toggleSendModeMenu(this.#sendModeButton, this.#chat));
  #sendButton = iconButton("up", t("Send"), () => this.send(), "filled");
  #stopButton = iconButton("stop", t("Stop"), () => this.#cancel(), "filled");
  /** The files to send, or a promise of them. `ids()` returns null if an upload failed. */
  attachments = { ids: () => [], clear() {} };
  promptForFiles = t("Describe what I have attached.");
  buttons = element("div", { className: "buttons" });
  element = element("div", { className: "foot" }, element("div", { className: "composer" }, this.#field, this.buttons, this.#sendModeButton, this.#sendButton, this.#stopButton), this.#hint);

  constructor(chat) {
    this.#chat = chat;
    this.#field.setAttribute("aria-describedby", "hint");
    this.#sendModeButton.ariaExpanded = "false";
    chat.session.addEventListener("draft", () => this.#showDraft());
    this.render();
  }

  get #enterSends() {
    const mode = this.#chat.session.preferences.sendMode;
    return mode === "multiline" ? !this.#field.value.includes("\n") : mode !== "on";
  }

  focus() {
    this.#field.focus();
  }

  render() {
    const { opening, preferences, isRunning } = this.#chat.session;
    if ((isRunning ? this.#sendButton : this.#stopButton).matches(":focus")) this.focus();
    this.#sendButton.hidden = isRunning;
    this.#stopButton.hidden = !isRunning;
    this.#sendModeButton.hidden = !preferences.mayChooseSendMode;
    setProps(this.#field, { placeholder: opening?.inputHelp ?? "" });
    setProps(this.#hint, this.#enterSends
      ? { className: "unseen", content: t("Enter sends. Shift+Enter starts a new line.") }
      : { className: "hint", content: t("%(keys)s sends.", { keys: /Mac|iP/.test(navigator.platform) ? "Cmd+Enter" : "Ctrl+Enter" }) });
  }

  /** Sends the message, or with `fill` starts Fill from document. Returns whether the server accepted it. */
  async send(fill = false) {
    const { session } = this.#chat;
    const text = fill ? "" : this.#field.value;
    const pending = await this.attachments;
    const attachments = await pending.ids();
    if (session.isSending || session.isRunning || !attachments) return false;
    const unwritten = fill ? t("Fill in the form from the document") : attachments.length && this.promptForFiles;
    const prompt = unwritten && !text.trim() ? this.#chat.translate(unwritten) : text;
    if (!(await this.#chat.send({ text: prompt, attachments, fill }, () => this.send(fill)))) return false;
    pending.clear();
    if (session.draft.startsWith(text)) session.draft = session.draft.slice(text.length);
    this.#showDraft();
    return true;
  }

  #cancel() {
    const { session } = this.#chat;
    this.#chat.attempt(() => session.client.request("POST", `${session.path}/cancel`));
  }

  #onInput() {
    const { session } = this.#chat;
    if (!session.draft) session.refresh(); // so that a new audit notice shows while they write
    session.draft = this.#field.value;
    this.render();
  }

  #showDraft() {
    if (this.#field.value !== this.#chat.session.draft) this.#field.value = this.#chat.session.draft;
    this.render();
  }

  // Safari confirms an input method's candidate with an Enter that only its keyCode gives away.
  #onKeyDown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    if (!(event.ctrlKey || event.metaKey || this.#enterSends)) return;
    event.preventDefault();
    this.send();
  }
}
