// <document-pane>: documents at a readable size, with places marked on them. It knows nothing of forms.
//
// Its markup is the macro `pane` of documents.html. It raises `words-chosen` with { words, around }, unless it
// is `read-only`.

import { DocumentPage, create } from "./document-page.js";
import { WordChooser } from "./word-chooser.js";

const ZOOM_STEP = 1.25;
const ZOOM_LIMIT = 4; // steps, either way

class DocumentPane extends HTMLElement {
  #documents = [];
  #marks = [];
  #current; // the id of the open document
  #currentMark;
  #pages = [];
  #zoom = 0;
  #chooser;
  #observer;

  get #scroller() {
    return this.querySelector(".pane__pages");
  }

  connectedCallback() {
    if (this.#chooser) return;
    this.#observer = new IntersectionObserver((entries) => this.#loadPages(entries), { root: this.#scroller, rootMargin: "50%" });
    this.#chooser = new WordChooser(this.#scroller, {
      listPages: () => (this.hasAttribute("read-only") ? [] : this.#pages),
      onSelect: (words, choose) => this.say("", { label: this.dataset.use.replace("{words}", () => words), run: choose }),
      onChoose: (detail) => this.dispatchEvent(new CustomEvent("words-chosen", { bubbles: true, detail })),
    });
    this.addEventListener("click", ({ target }) => {
      const { file, zoom } = target.closest("button")?.dataset ?? {};
      if (file) this.open(file);
      if (zoom) this.#zoomBy(Number(zoom));
    });
  }

  /** Sets the documents, each { id, name, pages }, and the marks, each { id, document, page, box }. */
  update(documents, marks) {
    const isSame = JSON.stringify(documents) === JSON.stringify(this.#documents);
    this.#documents = documents;
    this.#marks = marks;
    if (!isSame) this.querySelector(".tabs").replaceChildren(...documents.map(createTab));
    this.open(documents.some(({ id }) => id === this.#current) ? this.#current : documents[0]?.id);
  }

  /** Shows one of its documents. */
  open(id) {
    const file = this.#documents.find((each) => each.id === id);
    if (!file) return;
    if (id !== this.#current) this.#replacePages(file);
    for (const tab of this.querySelectorAll(".tab")) tab.ariaPressed = tab.dataset.file === id;
    for (const page of this.#pages) page.drawMarks(this.#marks.filter((each) => each.document === id && each.page === page.number), this.#currentMark);
  }

  /** Outlines one of its marks, or none, and scrolls to it. */
  async showMark(mark) {
    this.#currentMark = mark?.id;
    this.open(mark?.document ?? this.#current);
    const page = mark && this.#pages[mark.page - 1];
    await page?.load();
    if (!page || this.#currentMark !== mark.id) return;
    this.#chooser.reveal(page.element.querySelector("mark[aria-current=true]") ?? page.element);
    this.querySelector(".tab[aria-pressed=true]").scrollIntoView({ block: "nearest", inline: "nearest", container: "nearest" });
  }

  /** Writes a line under the document, perhaps with a button: { label, run }. */
  say(message, action) {
    const [line, button] = this.querySelector(".pane__foot").children;
    if (line.textContent !== message) line.textContent = message;
    Object.assign(button, { hidden: !action, textContent: action?.label, onclick: action?.run });
  }

  focus() {
    this.#scroller.focus({ preventScroll: true });
  }

  #replacePages(file) {
    this.#current = file.id;
    this.#observer.disconnect();
    this.#chooser.clear();
    this.#pages = Array.from({ length: file.pages }, (_each, index) => new DocumentPage(file, index + 1, this.dataset));
    this.#scroller.replaceChildren(...this.#pages.map(({ element }) => element));
    this.#scroller.scrollTo(0, 0);
    for (const { element } of this.#pages) this.#observer.observe(element);
  }

  #loadPages(entries) {
    for (const { target, isIntersecting } of entries) if (isIntersecting) this.#pages.find(({ element }) => element === target)?.load();
  }

  #zoomBy(steps) {
    const scroller = this.#scroller;
    const middle = (scroller.scrollTop + scroller.clientHeight / 2) / scroller.scrollHeight;
    this.#zoom = Math.max(-ZOOM_LIMIT, Math.min(this.#zoom + steps, ZOOM_LIMIT));
    this.style.setProperty("--zoom", ZOOM_STEP ** this.#zoom);
    scroller.scrollTop = middle * scroller.scrollHeight - scroller.clientHeight / 2;
  }
}

function createTab({ id, name }) {
  const tab = create("button", { type: "button", className: "tab", title: name }, create("span", {}, name));
  tab.dataset.file = id;
  return tab;
}

customElements.define("document-pane", DocumentPane);
