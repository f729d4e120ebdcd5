// One page of a <document-pane>: its picture, with its words and marks laid over it.

import { fetchDocument, fetchObjectUrl } from "./document-viewer.js";

const PICTURE_SIZE = 2000;
const TYPE_HEIGHTS = { least: 9, most: 20 }; // in pixels: a page is as wide as the pane, unless its words would leave this range
const MARGIN = 0.003; // around a mark, in fractions of the page

export function create(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function place(element, [left, top, right, bottom], margin = 0) {
  element.style.inset = [top, 1 - right, 1 - bottom, left].map((edge) => `${(edge - margin) * 100}%`).join(" ");
  return element;
}

export class DocumentPage {
  words = []; // elements, in reading order
  #file;
  #texts;
  #loading;
  #marks = [[], undefined];

  /** `texts` has the interface's words: `page`, `loading` and `retry`. */
  constructor(file, number, texts) {
    this.#file = file;
    this.#texts = texts;
    this.number = number;
    this.element = create("div", { className: "pane__page", role: "group", ariaLabel: texts.page.replace("{number}", number).replace("{count}", file.pages) });
  }

  /** Draws the page, once. It waits until the document has been read, since that can turn the page. */
  load() {
    return (this.#loading ??= this.#draw().catch((error) => this.element.replaceChildren(this.#renderFailure(error))));
  }

  drawMarks(marks, currentId) {
    this.#marks = [marks, currentId];
    if (!this.element.matches(".pane__page--drawn")) return;
    for (const old of this.element.querySelectorAll("mark")) old.remove();
    this.element.append(...marks.map(({ id, box }) => place(create("mark", { ariaCurrent: id === currentId }), box, MARGIN)));
  }

  async #draw() {
    this.element.classList.remove("pane__page--drawn");
    this.element.replaceChildren(create("p", { className: "muted" }, create("progress", { ariaHidden: "true" }), this.#texts.loading));
    const path = `/pages/${this.number}`;
    const reading = fetchDocument(this.#file.id, `${path}/words`).then((response) => response.json());
    const { words = [], failure } = await reading.catch((error) => ({ failure: error }));
    await this.#drawPicture(await fetchObjectUrl(this.#file.id, `${path}?size=${PICTURE_SIZE}&straight=true`), words);
    if (failure) this.element.append(this.#renderFailure(failure)); // what cannot be read can still be looked at
    this.drawMarks(...this.#marks);
  }

  async #drawPicture(src, words) {
    const picture = create("img", { src, alt: "", draggable: false });
    await picture.decode().finally(() => URL.revokeObjectURL(src));
    const heights = words.map(([, , top, , bottom]) => bottom - top).sort((a, b) => a - b);
    const widthPerPixel = picture.naturalWidth / picture.naturalHeight / heights[heights.length >> 1];
    for (const [name, height] of Object.entries(TYPE_HEIGHTS)) {
      if (Number.isFinite(widthPerPixel)) this.element.style.setProperty(`--${name}-width`, `${height * widthPerPixel}px`);
    }
    this.words = words.map(([text, ...box]) => place(create("span", { className: "pane__word" }, text), box));
    this.element.replaceChildren(picture, ...this.words);
    this.element.classList.add("pane__page--drawn");
  }

  #renderFailure(error) {
    const retry = () => {
      this.element.closest("[tabindex]").focus();
      this.#loading = null;
      this.load();
    };
    const button = create("button", { type: "button", className: "button", onclick: retry }, this.#texts.retry);
    return create("p", { className: "banner banner--bad", role: "alert" }, create("span", {}, error.message), button);
  }
}
