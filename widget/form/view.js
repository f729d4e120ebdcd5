// What the element itself shows: a place for the frame, a message in its stead, and the button and dialog around them.

import { button, element, iconButton, retranslate, setProps } from "../dom.js";
import { addCatalogue, formLanguages, loadLanguage, t } from "../i18n.js";
import { styles } from "./styles.js";

const SIGNED_OUT = t("Your session has ended. Reload the page to go on.");
const REFUSED = t("This form is not available on this site.");
const MESSAGES = {
  unauthenticated: SIGNED_OUT,
  no_token: SIGNED_OUT,
  origin_refused: REFUSED,
  frame_refused: REFUSED,
  not_found: t("This form is not available. You may need to sign in first."),
  members_only: t("This form is no longer open to visitors."),
  form_unpublished: t("This form is not published yet."),
  form_withdrawn: t("This form has been withdrawn."),
  unreachable: t("The server cannot be reached."),
};

addCatalogue("form");

export class FormView {
  language = "en";
  #host;
  #onWanted;
  #hasOpened = false;
  #languageRequest;
  #loading = element("p", { className: "loading", role: "status" }, element("span", { content: t("Loading the form…") }));
  #problem = element("div", { className: "problem", role: "alert" });
  #marker = element("div", { className: "marker" });
  #stage = element("div", { className: "stage" }, this.#loading, this.#problem, this.#marker);
  #title = element("h2", { id: "title", dir: "auto", content: t("Form") });
  #dialog = element("dialog", {}, element("div", { className: "head" }, this.#title, iconButton("close", t("Close"), () => this.close())));
  #defaultLabel = element("span", { content: t("Open the form") });
  #opener = element("button", { type: "button", className: "opener", part: "button", ariaHasPopup: "dialog", onclick: () => this.open() });
  #root = element("div", { className: "root" });

  /** `onWanted` is called when the form is to be loaded, or loaded again. */
  constructor(host, onWanted) {
    this.#host = host;
    this.#onWanted = onWanted;
    this.#opener.append(element("slot"), this.#defaultLabel);
    this.#opener.onslotchange = () => (this.#defaultLabel.hidden = Boolean(host.textContent.trim()));
    this.#dialog.setAttribute("aria-labelledby", "title");
    host.attachShadow({ mode: "open" }).adoptedStyleSheets = [styles];
    host.shadowRoot.append(this.#root);
    this.showLoading();
  }

  /** Whether the frame takes the height of its content. In a dialog it scrolls instead. */
  get grows() {
    return this.#host.getAttribute("display") !== "button";
  }

  /** Behind a button, the form is not loaded until that is pressed. */
  get isWanted() {
    return this.grows || this.#hasOpened;
  }

  updateLayout() {
    this.#dialog.close();
    if (!this.grows) this.#dialog.append(this.#stage);
    this.#root.replaceChildren(...(this.grows ? [this.#stage] : [this.#opener, this.#dialog]));
    retranslate(this.#root, this.language);
  }

  open() {
    if (this.grows || this.#dialog.open) return;
    this.#hasOpened = true;
    this.#dialog.showModal();
    this.#onWanted();
  }

  close() {
    this.#dialog.close();
  }

  async translate(tag) {
    formLanguages.add(tag.split("-")[0].toLowerCase());
    const request = (this.#languageRequest = loadLanguage(tag));
    const code = await request;
    if (code && request === this.#languageRequest) retranslate(this.#root, (this.#root.lang = this.language = code));
  }

  insertFrame(iframe) {
    this.#stage.append(setProps(iframe, { title: String(t("Form")) }));
  }

  setTitle(title) {
    setProps(this.#title, { content: title });
  }

  setHeight(height) {
    this.#stage.style.setProperty("--height", `${height}px`);
  }

  /** Scrolls the page, as little as it can, to show this part of the frame. */
  reveal({ top, height }) {
    Object.assign(this.#marker.style, { top: `${top}px`, height: `${height}px` });
    this.#marker.scrollIntoView({ block: "nearest" });
  }

  showLoading() {
    this.#show("loading");
  }

  showForm() {
    this.#show("form");
  }

  showProblem({ code, status, detail }) {
    const content = MESSAGES[code] ?? detail ?? MESSAGES.not_found;
    const canPass = code === "unreachable" || status >= 500 || status === 429;
    const retry = button(t("Try again"), () => (this.showLoading(), this.#onWanted()));
    this.#show("problem");
    this.#problem.append(element("p", { content, dir: "auto" }), canPass ? retry : "");
    retranslate(this.#problem, this.language);
  }

  #show(state) {
    this.#stage.dataset.state = state;
    this.#problem.replaceChildren();
  }
}
