// The frame in which one user fills in the form, and the messages to and from it. Its other end is static/js/embedded-form.

import { element } from "../dom.js";
import { API_URL } from "../http.js";

const GREETING_DELAY = 4000; // after loading; a frame that the browser has refused says nothing

const openedForms = new Set(); // since the page was loaded

export class FormFrame {
  isShown = false;
  #iframe = element("iframe", { allow: "clipboard-write" });
  #visiblePartObserver = new IntersectionObserver((entries) => this.#postVisiblePart(entries.at(-1))); // one, so that reports stay in order
  #lifetime = new AbortController();
  #address;
  #view;
  #handlers;
  #host;
  #receiptKey;
  #languageKey;
  #chosenLanguage; // in the form's own picker
  #page; // the path of the page to open, if that is not the form itself
  #announced = new Set(); // the ids of submissions
  #state; // { token, language, values }
  #hasGreeted = false;
  #greetingTimer;

  /** `handlers` are `shown`, `expired`, `submitted`, `failed` and `left`. */
  constructor(host, view, userId, handlers) {
    this.#host = host;
    this.#view = view;
    const path = `../f/${[host.getAttribute("workspace") ?? "default", host.getAttribute("form")].map(encodeURIComponent).join("/")}`;
    this.#address = new URL(path, API_URL);
    this.#receiptKey = `formside:receipt:${this.#address}:${userId}`;
    this.#languageKey = `formside:language:${this.#address}:${userId}`;
    this.#chosenLanguage = useSessionStorage((storage) => storage.getItem(this.#languageKey));
    this.#restoreReceipt();
    this.#handlers = {
      ...handlers,
      greeting: () => this.#onGreeting(),
      shown: ({ title }) => {
        this.isShown = true;
        view.setTitle((this.#iframe.title = title));
        handlers.shown();
        this.#reportVisiblePart();
      },
      resized: ({ height }) => view.setHeight(height),
      reveal: (part) => view.reveal(part),
      escape: () => view.close(),
      chose: ({ language, title }) => {
        this.#chooseLanguage(language);
        view.setTitle((this.#iframe.title = title));
      },
      moved: ({ page }) => {
        this.#page = page;
        this.forgetReceipt();
        this.#post("reload");
      },
      receipt: ({ id, reference, page }) => {
        useSessionStorage((storage) => storage.setItem(this.#receiptKey, page));
        this.#page = page;
        if (this.#announced.size < this.#announced.add(page).size) handlers.submitted({ id, reference });
      },
    };
    addEventListener("message", (event) => this.#onMessage(event), { signal: this.#lifetime.signal });
    this.#iframe.onload = () => {
      const problem = { code: "frame_refused", detail: "The frame did not load. Check allowedOrigins, and this page's frame-src." };
      if (!this.#hasGreeted) this.#greetingTimer = setTimeout(() => handlers.failed(problem), GREETING_DELAY);
    };
    if (view.grows) this.#watchVisiblePart();
  }

  /** Gives the form its user's token, language and values. The first call loads it. */
  update({ token, language, values }) {
    if (this.#state && this.#state.language !== language) this.#chooseLanguage(""); // the later choice counts
    this.#state = { token, language, values: JSON.stringify(values) };
    if (this.#iframe.isConnected) return this.#hasGreeted && this.#postState();
    const sites = new Set([location.origin, ...(location.ancestorOrigins ?? [])]);
    const query = new URLSearchParams([...sites].map((site) => ["embedded-in", site === API_URL.origin ? "self" : site]));
    this.#iframe.src = `${this.#address}?${query}`;
    this.#view.insertFrame(this.#iframe);
  }

  remove() {
    this.#lifetime.abort();
    clearTimeout(this.#greetingTimer);
    this.#iframe.remove();
  }

  forgetReceipt() {
    useSessionStorage((storage) => storage.removeItem(this.#receiptKey));
  }

  /** A reload shows the receipt again, since an empty form would look as if nothing had been sent. */
  #restoreReceipt() {
    const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload" && !openedForms.has(this.#receiptKey);
    openedForms.add(this.#receiptKey);
    if (!isReload) return this.forgetReceipt();
    this.#page = useSessionStorage((storage) => storage.getItem(this.#receiptKey));
    this.#announced.add(this.#page);
  }

  #onGreeting() {
    this.#hasGreeted = true;
    clearTimeout(this.#greetingTimer);
    this.#postState();
  }

  #postState() {
    const hasPicker = !this.#host.lang;
    const language = (hasPicker && this.#chosenLanguage) || this.#state.language;
    this.#post("state", { ...this.#state, language, hasPicker, page: this.#page, grows: this.#view.grows });
  }

  #chooseLanguage(language) {
    this.#chosenLanguage = language;
    useSessionStorage((storage) => storage.setItem(this.#languageKey, language));
  }

  #onMessage({ origin, source, data }) {
    const isFromFrame = origin === API_URL.origin && source && source === this.#iframe.contentWindow;
    if (isFromFrame && Object.hasOwn(this.#handlers, data?.formside)) this.#handlers[data.formside](data.detail);
  }

  #post(type, detail) {
    this.#iframe.contentWindow?.postMessage({ formside: type, detail }, API_URL.origin);
  }

  #watchVisiblePart() {
    const { signal } = this.#lifetime;
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.#reportVisiblePart(), { capture: true, passive: true, signal });
    const observer = new ResizeObserver(() => this.#reportVisiblePart());
    for (const each of [this.#iframe, document.body]) observer.observe(each);
    signal.addEventListener("abort", () => (observer.disconnect(), this.#visiblePartObserver.disconnect()));
  }

  /** A frame that grows never scrolls, so it is told which part of it is in view. */
  #reportVisiblePart() {
    if (!this.#view.grows || !this.isShown) return;
    // Observing anew brings a report, which allows for each scrolling box around the frame.
    this.#visiblePartObserver.unobserve(this.#iframe);
    this.#visiblePartObserver.observe(this.#iframe);
  }

  #postVisiblePart({ isIntersecting, boundingClientRect: whole, intersectionRect: seen }) {
    if (!this.#view.grows || !this.isShown) return;
    const header = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop) || 0;
    const [above, below] = isIntersecting ? [Math.max(seen.top, header) - whole.top, whole.bottom - seen.bottom] : [0, 0];
    this.#post("view", { above, below, screen: Math.min(innerHeight, screen.height) - header });
  }
}

function useSessionStorage(action) {
  try {
    return action(sessionStorage);
  } catch {
    return null; // it is blocked
  }
}
