// The window's header and layout: inline, floating or full screen. The last two are in the top layer, which
// no style of the host can clip or cover.

import { element, icon, iconButton, setProps } from "./dom.js";
import { t } from "./i18n.js";

const phoneQuery = matchMedia("(max-width: 600px), (max-height: 480px)");

export class WindowFrame {
  #host;
  #states;
  #focus;
  #style; // as designed, once the server has said
  #isOpen;
  #isExpanded;
  #mode;
  #title = element("h2", { dir: "auto", content: t("Copilot") });
  #expandButton = iconButton("expand", t("Full page"), () => this.#setState(true, true, this.#shrinkButton));
  #shrinkButton = iconButton("shrink", t("Leave the full page"), () => this.#setState(true, false, this.#expandButton));
  #closeButton = iconButton("close", t("Close"), () => this.#setState(false, false, this.#launcher));
  #launcher = iconButton("sparkles", t("Open the Copilot"), () => this.open(), "launcher filled");
  #dialog = element("dialog", { popover: "manual", ariaLabel: t("Copilot") });
  #header = element("div", { className: "head filled" }, icon("sparkles"), this.#title);
  window = element("section", { className: "window" }, this.#header);
  element = element("div", { className: "root" }, this.#launcher, this.#dialog);

  constructor(host, { states, layout = {}, signal, onReset, focus }) {
    this.#host = host;
    this.#states = states;
    ({ style: this.#style, isOpen: this.#isOpen, isExpanded: this.#isExpanded } = layout);
    this.#focus = focus;
    this.#launcher.popover = "manual";
    this.#launcher.ariaHasPopup = "dialog";
    this.#header.append(this.#expandButton, this.#shrinkButton, iconButton("reset", t("New chat"), onReset), this.#closeButton);
    this.#dialog.onkeydown = this.#dialog.oncancel = (event) => {
      if (event.type !== "cancel" && (event.key !== "Escape" || event.isComposing)) return;
      event.preventDefault();
      (this.#shrinkButton.hidden ? this.#closeButton : this.#shrinkButton).click();
    };
    phoneQuery.addEventListener("change", () => this.updateLayout(), { signal });
    for (const type of ["resize", "scroll"]) visualViewport.addEventListener(type, () => this.#fitAboveKeyboard(), { signal });
  }

  /** What a frame that takes this one's place needs, to stay where it is. */
  get layout() {
    return { style: this.#style, isOpen: this.#isOpen, isExpanded: this.#isExpanded };
  }

  /** Shows the window although its design is not known, so that an error can be read. */
  stopLoading() {
    this.#style ??= {};
    this.updateLayout();
  }

  applySettings({ header, style }) {
    this.#style = style;
    setProps(this.#title, { content: header });
    for (const parent of [this.#header, this.#launcher]) parent.firstChild.replaceWith(icon(style.icon));
    for (const name of ["header", "user", "answer"]) this.element.style.setProperty(`--designed-${name}`, style[`${name}Color`]);
    this.element.classList.toggle("bubbles", Boolean(style.answerColor || getComputedStyle(this.#host).getPropertyValue("--formside-answer")));
    this.updateLayout();
  }

  open() {
    if (this.#mode !== "closed") return;
    this.#setState(true, false);
    this.#focus();
  }

  /** Says on the button that there is something new to read, if the window is closed. */
  markUnread(isUnread = this.#mode === "closed") {
    this.#launcher.classList.toggle("unread", isUnread);
    setProps(this.#launcher, { ariaLabel: isUnread ? t("Open the Copilot, which has a new message") : t("Open the Copilot") });
  }

  updateLayout(force) {
    const display = this.#host.getAttribute("display") ?? (this.#style ? this.#style.display : "unknown");
    const isFloating = display === "floating";
    const isFull = this.#isExpanded || (isFloating && phoneQuery.matches);
    const mode = isFloating && !this.#isOpen ? "closed" : isFull ? "full" : isFloating ? "floating" : "inline";
    this.#states.clear();
    for (const state of [isFloating ? "floating" : "inline", this.#style?.size ?? "medium"]) this.#states.add(state);
    if (display === "unknown") this.#states.add("unplaced"); // it may turn out to float, so it takes no room yet
    this.#expandButton.hidden = isFull || this.#host.getAttribute("display") === "page";
    this.#shrinkButton.hidden = !this.#isExpanded;
    this.#closeButton.hidden = !isFloating;
    if (!this.element.isConnected || (mode === this.#mode && !force)) return;

    this.window.querySelector("dialog")?.close(); // an enlarged diagram would be left open, behind the window
    const focused = this.#host.shadowRoot.activeElement;
    this.#mode = this.#dialog.className = mode;
    this.#dialog.close();
    this.#dialog.togglePopover(false);
    const parent = mode === "inline" ? this.element : this.#dialog;
    if (this.window.parentNode !== parent) parent.append(this.window);
    if (mode === "full") this.#dialog.showModal();
    if (mode === "floating") this.#dialog.showPopover();
    this.#launcher.togglePopover(mode === "closed");
    if (mode !== "closed") this.markUnread(false);
    focused?.focus(); // turning a phone must not move it
  }

  // An on-screen keyboard covers the page without making it shorter. A pinch shrinks what is seen too, and is left alone.
  #fitAboveKeyboard() {
    const { height, offsetTop, scale } = visualViewport;
    for (const [name, size] of [["height", height], ["top", offsetTop]]) this.#dialog.style.setProperty(`--seen-${name}`, scale > 1.01 ? "" : `${size}px`);
  }

  #setState(isOpen, isExpanded, focused) {
    this.#isOpen = isOpen;
    this.#isExpanded = isExpanded;
    this.updateLayout();
    focused?.focus();
  }
}
