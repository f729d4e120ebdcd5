// Where the window is: in the page, floating over it, or filling the screen. The last two are in the top layer, which
// no style of the host can clip or cover.

import { assign, element, icon, iconButton } from "./dom.js";
import { t } from "./text.js";

const phone = matchMedia("(max-width: 600px), (max-height: 480px)");

export class Frame {
  #host;
  #states;
  #focus;
  #style = {};
  #isOpen = false;
  #isExpanded = false;
  #mode;
  #title = element("h2", { says: t("Copilot") });
  #expand = iconButton("expand", t("Full page"), () => this.#change(true, true, this.#shrink));
  #shrink = iconButton("shrink", t("Leave the full page"), () => this.#change(true, false, this.#expand));
  #close = iconButton("close", t("Close"), () => this.#change(false, false, this.#launcher));
  #launcher = iconButton("sparkles", t("Open the Copilot"), () => this.open(), "launcher filled");
  #dialog = element("dialog", { popover: "manual", ariaLabel: t("Copilot") });
  #head = element("div", { className: "head filled" }, icon("sparkles"), this.#title);
  window = element("section", { className: "window" }, this.#head);
  element = element("div", { className: "root" }, this.#launcher, this.#dialog);

  constructor(host, { onReset, focus }) {
    this.#host = host;
    this.#states = host.attachInternals().states;
    this.#focus = focus;
    this.#launcher.popover = "manual";
    this.#launcher.ariaHasPopup = "dialog";
    this.#head.append(this.#expand, this.#shrink, iconButton("reset", t("New chat"), onReset), this.#close);
    this.#dialog.onkeydown = this.#dialog.oncancel = (event) => {
      if (event.type !== "cancel" && (event.key !== "Escape" || event.isComposing)) return;
      event.preventDefault();
      (this.#shrink.hidden ? this.#close : this.#shrink).click();
    };
    phone.addEventListener("change", () => this.place());
  }

  dress({ header, style }) {
    this.#style = style;
    assign(this.#title, { says: header });
    for (const holder of [this.#head, this.#launcher]) holder.firstChild.replaceWith(icon(style.icon));
    for (const name of ["header", "user", "answer"]) this.element.style.setProperty(`--designed-${name}`, style[`${name}Color`]);
    this.element.classList.toggle("bubbles", Boolean(style.answerColor || getComputedStyle(this.#host).getPropertyValue("--formside-answer")));
    this.place();
  }

  open() {
    if (this.#mode !== "closed") return;
    this.#change(true, false);
    this.#focus();
  }

  place(isNew) {
    const floats = (this.#host.getAttribute("display") ?? this.#style.display) === "floating";
    const isFull = this.#isExpanded || (floats && phone.matches);
    const mode = floats && !this.#isOpen ? "closed" : isFull ? "full" : floats ? "floating" : "inline";
    this.#states.clear();
    for (const state of [floats ? "floating" : "inline", this.#style.size ?? "medium"]) this.#states.add(state);
    this.#expand.hidden = isFull || this.#host.getAttribute("display") === "page";
    this.#shrink.hidden = !this.#isExpanded;
    this.#close.hidden = !floats;
    if (!this.#host.isConnected || (mode === this.#mode && !isNew)) return;

    const focused = this.#host.shadowRoot.activeElement;
    this.#mode = this.#dialog.className = mode;
    this.#dialog.close();
    this.#dialog.togglePopover(false);
    const holder = mode === "inline" ? this.element : this.#dialog;
    if (this.window.parentNode !== holder) holder.append(this.window);
    if (mode === "full") this.#dialog.showModal();
    if (mode === "floating") this.#dialog.showPopover();
    this.#launcher.togglePopover(mode === "closed");
    focused?.focus(); // turning a phone must not move it
  }

  #change(isOpen, isExpanded, focused) {
    this.#isOpen = isOpen;
    this.#isExpanded = isExpanded;
    this.place();
    focused?.focus();
  }
}
