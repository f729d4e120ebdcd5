// Choosing words on a document's pages: by a click or a drag, by the arrow keys and Enter, or by a tap on the first and last.

const NEIGHBOURS = 2; // on each side of the chosen words, that go with them

const joinWords = (words) => words.map(({ textContent }) => textContent).join(" ");

export class WordChooser {
  #scroller;
  #owner;
  #anchor; // the selection runs from this word to the cursor, in reading order
  #cursor;
  #isDragging = false;

  /** `owner` has `listPages()`, `onSelect(words, choose)` for a selection that is not chosen yet, and `onChoose(detail)`. */
  constructor(scroller, owner) {
    this.#scroller = scroller;
    this.#owner = owner;
    scroller.addEventListener("pointerdown", (event) => this.#onPointerDown(event));
    scroller.addEventListener("pointerover", ({ target }) => this.#isDragging && wordAt(target) && this.#select(wordAt(target), true));
    scroller.addEventListener("pointerup", (event) => event.pointerType === "touch" && this.#onTap(wordAt(event.target)));
    scroller.addEventListener("keydown", (event) => event.target === scroller && this.#onKeyDown(event));
  }

  get #words() {
    return this.#owner.listPages().flatMap(({ words }) => words);
  }

  clear() {
    this.#select(undefined);
  }

  /** Scrolls something on a page to the middle, unless it is in view. Nothing around the pages moves. */
  reveal(element) {
    const [view, box] = [this.#scroller, element].map((each) => each.getBoundingClientRect());
    const distance = (start, end) => {
      if (box[start] >= view[start] && box[end] <= view[end]) return 0;
      return Math.min((box[start] + box[end] - view[start] - view[end]) / 2, box[start] - view[start] - 12);
    };
    this.#scroller.scrollBy(distance("left", "right"), distance("top", "bottom"));
  }

  #onPointerDown({ target, pointerType, button, shiftKey }) {
    if (pointerType === "touch" || button || !wordAt(target)) return;
    this.#select(wordAt(target), shiftKey);
    this.#isDragging = true;
    addEventListener("pointerup", () => ((this.#isDragging = false), this.#choose()), { once: true });
  }

  // A finger that drags scrolls the page, so the second tap ends a selection and a third begins another.
  #onTap(word) {
    if (!word) return;
    this.#select(word, this.#anchor === this.#cursor);
    this.#offer();
  }

  #onKeyDown(event) {
    if (event.key === "Enter" && this.#cursor) return this.#choose();
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    const word = step && (this.#cursor ? this.#findNext(step, /Up|Down/.test(event.key)) : this.#findFirst());
    if (!word) return; // so the key scrolls, which brings the next page
    event.preventDefault();
    this.#select(word, event.shiftKey);
    this.reveal(word);
    this.#offer();
  }

  /** Finds the word at the outlined mark, or else the first one in view. */
  #findFirst() {
    const start = (this.#scroller.querySelector("mark[aria-current=true]") ?? this.#scroller).getBoundingClientRect();
    return this.#words.find((word) => {
      const { x, y } = centreOf(word);
      return x >= start.left && x <= start.right && y >= start.top;
    });
  }

  #findNext(step, isVertical) {
    const words = this.#words;
    if (!isVertical) return words[words.indexOf(this.#cursor) + step];
    const from = centreOf(this.#cursor);
    const line = this.#cursor.offsetHeight / 2;
    const beyond = words.map((word) => ({ word, ...centreOf(word) })).filter(({ y }) => (y - from.y) * step > line);
    const nextLine = Math.min(...beyond.map(({ y }) => Math.abs(y - from.y)));
    const onIt = beyond.filter(({ y }) => Math.abs(y - from.y) <= nextLine + line);
    return onIt.sort((a, b) => Math.abs(a.x - from.x) - Math.abs(b.x - from.x))[0]?.word;
  }

  #select(word, isExtending) {
    this.#anchor = (isExtending && this.#anchor) || word;
    this.#cursor = word;
    for (const each of this.#scroller.querySelectorAll(".pane__word--selected")) each.classList.remove("pane__word--selected");
    for (const each of word ? this.#listSelected() : []) each.classList.add("pane__word--selected");
  }

  #listSelected(margin = 0) {
    const words = this.#words;
    const ends = [words.indexOf(this.#anchor), words.indexOf(this.#cursor)];
    return words.slice(Math.max(Math.min(...ends) - margin, 0), Math.max(...ends) + margin + 1);
  }

  #offer() {
    this.#owner.onSelect(joinWords(this.#listSelected()), () => this.#choose());
  }

  #choose() {
    if (!this.#cursor) return;
    this.#owner.onChoose({ words: joinWords(this.#listSelected()), around: joinWords(this.#listSelected(NEIGHBOURS)) });
    this.clear();
  }
}

const wordAt = (target) => target.closest(".pane__word");

function centreOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}
