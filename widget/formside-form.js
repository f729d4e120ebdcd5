// <formside-form form="KEY">: a published form on another site. See docs/embedding.md.
// The element finds out who the user is, and gives each user a frame of their own, in which the form runs.

import { pageReady } from "./dom.js";
import { FormFrame } from "./form/frame.js";
import { identifyUser, keepsSameUser } from "./form/user.js";
import { FormView } from "./form/view.js";
import { TokenSource } from "./tokens.js";

const MAX_DELAY = 2 ** 31 - 1; // of setTimeout
const RETRY_DELAY = 5000;
const DOUBT_DELAY = 500; // for which a form stays in view while the server says whose a new token is
const RENEW_AFTER = 0.8; // of a token's time

class FormsideForm extends HTMLElement {
  static observedAttributes = ["form", "workspace", "display", "token", "lang"];
  #tokens = new TokenSource(this);
  #getToken;
  #values;
  #areValuesUsed = false;
  #view;
  #frame; // of the present user
  #userId;
  #isInDoubt = false; // whether the token may be another user's than the frame's
  #turn; // of the latest refresh
  #timer;
  #doubtTimer;
  #listeners;

  constructor() {
    super();
    // A page can set these before the element is defined.
    for (const name of ["getToken", "values"].filter((each) => Object.hasOwn(this, each))) {
      const value = this[name];
      delete this[name];
      this[name] = value;
    }
  }

  get getToken() {
    return this.#getToken;
  }

  set getToken(getToken) {
    const before = this.#getToken;
    this.#getToken = getToken;
    if (before !== getToken) this.#onTokenChange(!getToken && !this.getAttribute("token"));
  }

  get values() {
    return this.#values;
  }

  set values(values) {
    this.#values = values;
    this.#areValuesUsed = false;
    this.#refresh();
  }

  open() {
    this.#view.open();
  }

  close() {
    this.#view.close();
  }

  connectedCallback() {
    this.#view ??= new FormView(this, () => this.#refresh());
    const { signal } = (this.#listeners = new AbortController());
    document.addEventListener("visibilitychange", () => document.hidden || this.#refresh(), { signal }); // timers stop while a device sleeps
    const langObserver = new MutationObserver(() => this.#refresh());
    langObserver.observe(document.documentElement, { attributeFilter: ["lang"] });
    signal.onabort = () => langObserver.disconnect();
    this.#view.updateLayout();
    this.#refresh();
  }

  disconnectedCallback() {
    this.#listeners.abort();
    this.#removeFrame();
    this.#refresh();
  }

  attributeChangedCallback(name, oldValue, newValue) {
    if (!this.#view || oldValue === newValue) return;
    if (name === "token") return this.#onTokenChange(!newValue);
    if (name !== "lang") this.#removeFrame();
    if (name === "form" || name === "workspace") this.#tokens.forget();
    if (name === "display") this.#view.updateLayout();
    this.#refresh();
  }

  #onTokenChange(isRemoved) {
    this.#tokens.forget();
    if (isRemoved && this.#userId) this.#forgetUser();
    this.#isInDoubt = true;
    if (this.#frame) this.#doubtTimer ??= setTimeout(() => this.#view.showLoading(), DOUBT_DELAY);
    this.#refresh();
  }

  /** Asks the server whose the token is, and brings that user's frame up to date. Only the latest call has any effect. */
  async #refresh({ renews = false } = {}) {
    const turn = (this.#turn = Symbol());
    const isOutdated = () => turn !== this.#turn;
    clearTimeout(this.#timer);
    await pageReady;
    if (isOutdated() || !this.isConnected) return;
    this.#view.translate(this.#chooseLanguage());
    if (!this.#view.isWanted) return;
    try {
      if (renews) await this.#tokens.renew(this.#view.language).catch(() => {}); // the present token still serves
      const user = await identifyUser(this.#tokens, this.#view.language);
      if (isOutdated()) return;
      this.#acceptUser(user);
      const values = await this.#readValues();
      if (isOutdated()) return;
      this.#frame ??= this.#createFrame();
      this.#frame.update({ token: user.token, language: this.#chooseLanguage(user), values });
      if (this.#frame.isShown) this.#view.showForm();
    } catch (error) {
      if (isOutdated()) return;
      if (this.#isInDoubt && !keepsSameUser(error)) this.#removeFrame(); // the new token is nobody's
      const canGoOn = this.#frame && !this.#isInDoubt && keepsSameUser(error);
      if (canGoOn) this.#timer = setTimeout(() => this.#refresh({ renews }), RETRY_DELAY);
      else this.#showProblem(error);
    }
  }

  #acceptUser({ id, expiresIn }) {
    if (this.#userId && this.#userId !== id) this.#forgetUser();
    this.#userId = id;
    this.#isInDoubt = false;
    this.#doubtTimer = clearTimeout(this.#doubtTimer);
    if (!expiresIn) return;
    const renews = this.#tokens.canRenew;
    this.#timer = setTimeout(() => this.#refresh({ renews }), Math.min(expiresIn * 1000 * (renews ? RENEW_AFTER : 1), MAX_DELAY));
  }

  #forgetUser() {
    this.#frame?.forgetReceipt();
    this.#removeFrame();
    this.#userId = null;
    if (this.#areValuesUsed && typeof this.#values !== "function") this.#values = undefined; // they were that user's
  }

  #readValues() {
    this.#areValuesUsed = true;
    return typeof this.#values === "function" ? this.#values() : this.#values;
  }

  #chooseLanguage(user) {
    return this.lang || user?.preferences.language || this.closest("[lang]")?.lang || navigator.language;
  }

  #createFrame() {
    this.#view.showLoading();
    return new FormFrame(this, this.#view, this.#userId, {
      shown: () => this.#isInDoubt || this.#view.showForm(),
      expired: () => this.#refresh(),
      submitted: (detail) => this.dispatchEvent(new CustomEvent("formside-submitted", { bubbles: true, composed: true, detail })),
      failed: (problem) => {
        this.#removeFrame();
        this.#showProblem(problem);
      },
      left: () => {
        this.#tokens.forgetVisitor();
        this.#frame.forgetReceipt();
        this.#removeFrame();
        this.#refresh();
      },
    });
  }

  #removeFrame() {
    this.#frame?.remove();
    this.#frame = null;
    this.#view?.showLoading();
  }

  /** Hides the form, but keeps it, since a new token may be the same user's. */
  #showProblem(problem) {
    this.#doubtTimer = clearTimeout(this.#doubtTimer);
    console.error(`Formside: ${problem.code ?? problem.name}: ${problem.detail ?? problem.message}`);
    this.#view.showProblem(problem);
  }
}

customElements.define("formside-form", FormsideForm);
