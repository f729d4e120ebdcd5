// A form that the server redraws while it is being used.
//
// Requests go one at a time. Each carries the fields edited since the last, and those marked `data-always`. The answer
// is morphed in, and whatever was edited meanwhile is put back, so no answer takes the focus, the caret or any text.
// Fields whose names agree up to a colon travel together. A button with `data-send` adds its own fields.
//
// A request names the drawing that the page shows. A server that remembers it sends only the controls that have changed,
// and needs no field that is marked `data-remembered`. Any other server asks for the request again, in full.

import { findIn, morphReply } from "./morph.js";
import { announce, messages, parseProblem, showToast } from "./toast.js";

export const INCOMPLETE = "incomplete"; // sent for a date or a number that the browser cannot read

const DEBOUNCE_DELAY = 200;
const RETRY_DELAY = 3000;
const UNSENT_EDITS_KEY = "formside:left-in-a-hurry";

const FIELDS = ":is(input, select, textarea)[name]";
const MOST_SELECTORS = 20; // with more edited groups, it is quicker to look at every field

const groupOf = (field) => field.name.split(":")[0];
const isCheckable = (field) => field.type === "checkbox" || field.type === "radio";

/** Typing into a searched dropdown replaces its option. That cannot wait for combobox.js, or the text would be lost. */
function forgetPickedOption(field) {
  if (field.matches(".combobox > [role=combobox]")) field.parentElement.querySelector("input").value = "";
}

/** Emits `command`, `sending`, `failed` and `rendered`, whose detail lists the parts that were drawn. */
export class LiveForm extends EventTarget {
  /** The milliseconds after which a request counts as lost, if any. Each failure in a row adds as many again. */
  timeout = null;
  /** Can add fields to a command just before it is sent, and take its time. */
  completeCommand = async () => {};

  #editedGroups = new Set();
  #groupsUnderWay = new Set();
  #failures = 0; // in a row
  #pageId = Math.random().toString(36).slice(2);
  #requests = 0;
  #editedValues = new Map(); // by field
  #queue = Promise.resolve();
  #pendingRequests = 0;
  #timer;
  #comboboxes;
  #pointerUp = Promise.resolve();

  constructor(form) {
    super();
    this.form = form;
    form.addEventListener("input", ({ target }) => forgetPickedOption(target), true);
    form.addEventListener("input", ({ target }) => target.name && this.markEdited(target));
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("click", (event) => this.#onClick(event));
    form.addEventListener("pointerdown", ({ target }) => target.closest("button, label, a, [data-slot]") && this.#deferRenderUntilPointerUp());
    document.addEventListener("visibilitychange", () => document.hidden && this.flush());
    addEventListener("beforeunload", (event) => (this.#failures && !this.isIdle ? event.preventDefault() : this.#sendBeforeUnload()));
    addEventListener("pagehide", () => this.#sendBeforeUnload());
    if (sessionStorage.getItem(UNSENT_EDITS_KEY) === this.#url) this.#sendAfter(DEBOUNCE_DELAY);
    sessionStorage.removeItem(UNSENT_EDITS_KEY);
    this.#loadComboboxes([form]);
  }

  get isIdle() {
    return !this.#editedGroups.size && !this.#pendingRequests;
  }

  /** Whether the form has been submitted, and takes no more requests. */
  get isClosed() {
    return "closed" in this.effects;
  }

  /** What the last response asks the page to do, such as move the focus or show a toast. */
  get effects() {
    return document.getElementById("effects").dataset;
  }

  get #url() {
    return this.form.getAttribute("action");
  }

  /** Marks a field as changed, and sends it once the typing pauses. */
  markEdited(field) {
    this.#editedGroups.add(groupOf(field));
    for (const each of this.form.querySelectorAll(`[name="${CSS.escape(field.name)}"]`)) {
      this.#editedValues.set(each, isCheckable(each) ? each.checked : each.value);
    }
    this.form.dataset.state = "busy";
    this.#sendAfter(field.type === "text" || field.type === "textarea" ? DEBOUNCE_DELAY : 0);
  }

  /** Sends the edits now, with a command's fields. Resolves to the problem, if the request fails. */
  send(command = "") {
    clearTimeout(this.#timer);
    this.#pendingRequests++;
    this.form.dataset.state = "busy";
    this.#queue = this.#queue
      .then(() => this.#post(new URLSearchParams(command)))
      .catch(reportError)
      .finally(() => {
        this.#pendingRequests--;
        if (this.isIdle) delete this.form.dataset.state;
      });
    return this.#queue;
  }

  /** Sends any unsent edits, and resolves when the queued requests have finished. */
  flush() {
    return this.#editedGroups.size ? this.send() : this.#queue;
  }

  // On a reload, the next page can be drawn before these last edits arrive. So it asks to be drawn again.
  #sendBeforeUnload() {
    if (this.isIdle) return;
    sessionStorage.setItem(UNSENT_EDITS_KEY, this.#url);
    for (const group of this.#groupsUnderWay) this.#editedGroups.add(group); // leaving can cut their request off
    this.#groupsUnderWay = new Set();
    if (this.#editedGroups.size && navigator.sendBeacon(this.#url, this.#buildBody())) this.#editedGroups.clear();
  }

  #sendAfter(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send(), delay);
  }

  async #onClick(event) {
    const button = event.target.closest("[data-send]");
    const link = event.target.closest("a[href]:not([target])");
    if (link && !this.isIdle) {
      event.preventDefault();
      await this.flush();
      location.assign(link.href);
    }
    if (!button) return;
    const isRepeat = "once" in button.dataset && (button.ariaBusy || event.detail > 1);
    if (isRepeat || (button.dataset.confirm && !confirm(button.dataset.confirm))) return;
    if (!this.dispatchEvent(new CustomEvent("command", { cancelable: true, detail: button }))) return;
    if ("once" in button.dataset) button.ariaBusy = "true";
    await this.send(button.dataset.send);
    button.ariaBusy = null;
  }

  // A redraw between the press and the release could move a button from under the pointer, or a control that is dragged.
  #deferRenderUntilPointerUp() {
    this.#pointerUp = new Promise((resolve) => {
      const options = { once: true, capture: true };
      for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, () => setTimeout(resolve), options);
    });
  }

  #buildBody(command = []) {
    const body = new URLSearchParams({ pageId: this.#pageId, request: ++this.#requests }); // by which a late one is known
    for (const field of this.#findFieldsToSend()) {
      if (!isCheckable(field)) body.append(field.name, field.validity.badInput ? INCOMPLETE : field.value);
      else if (field.checked) body.append(field.name, field.value);
      else if (!body.has(field.name)) body.append(field.name, "");
    }
    for (const [name, value] of command) body.append(name, value);
    this.dispatchEvent(new CustomEvent("sending", { detail: body }));
    return body;
  }

  #findFieldsToSend() {
    const groups = [...this.#editedGroups];
    const edited = groups.length > MOST_SELECTORS ? ["[name]"] : groups.map((group) => `[name^="${CSS.escape(group)}"]`);
    const found = [...this.form.querySelectorAll(["[data-always]", ...edited].join())];
    return found.filter((field) => field.matches(FIELDS) && ("always" in field.dataset || this.#editedGroups.has(groupOf(field))));
  }

  #shorten(body) {
    const short = new URLSearchParams(body);
    if (!this.effects.drawing) return short;
    for (const { name, dataset } of this.form.children) if ("remembered" in dataset) short.delete(name);
    short.set("drawing", this.effects.drawing);
    return short;
  }

  async #post(command) {
    if (this.isClosed) return this.#editedGroups.clear();
    await this.completeCommand(command);
    const body = this.#buildBody(command);
    const signal = this.timeout && AbortSignal.timeout(this.timeout * (this.#failures + 1));
    const sent = (this.#groupsUnderWay = this.#editedGroups);
    this.#editedGroups = new Set();
    let response, text;
    try {
      for (const each of [this.#shorten(body), body]) {
        response = await fetch(this.#url, { method: "POST", body: each, signal, headers: { "HX-Request": "true" } });
        text = await response.text();
        if (!response.headers.has("Formside-Send-In-Full")) break;
      }
    } catch {
      response = null;
    }
    this.#groupsUnderWay = new Set();
    const isDrawn = response?.ok && text.includes('id="effects"'); // a network's sign-in page is "ok" too
    this.#failures = isDrawn || response?.headers.has("HX-Redirect") ? 0 : this.#failures + 1;
    if (!this.#failures) this.form.removeAttribute("data-failing");
    if (response?.headers.has("HX-Redirect")) return location.assign(response.headers.get("HX-Redirect"));
    if (isDrawn) return this.#render(text);

    for (const group of sent) this.#editedGroups.add(group);
    this.form.dataset.state = "failed";
    this.form.toggleAttribute("data-failing", this.#editedGroups.size > 0); // a refused command alone leaves nothing unsaved
    const problem = { detail: messages.offline, ...(response && parseProblem(text)), wasCommand: command.size > 0 };
    if (this.dispatchEvent(new CustomEvent("failed", { cancelable: true, detail: problem }))) showToast(problem.detail);
    const isRetryable = !problem.code || response.status >= 500 || command.size;
    if (this.#editedGroups.size && isRetryable) this.#sendAfter(RETRY_DELAY);
    return problem;
  }

  async #render(text) {
    await this.#pointerUp;
    const focused = document.activeElement;
    const parts = morphReply(this.form, text);
    for (const field of [...findIn(parts, FIELDS), ...this.#editedValues.keys()]) this.#restoreField(field);
    if (!this.#editedGroups.size) this.#editedValues.clear();

    const { focus, announce: announcement, toast: warning } = this.effects;
    const lostFocus = focused.id && document.activeElement === document.body;
    const container = document.getElementById(focus || (lostFocus ? focused.id : ""));
    const target = container?.matches("fieldset, div:not([tabindex])") ? container.querySelector(":is(input, select, textarea, button, a):not([type=hidden])") : container;
    target?.focus();
    if (focus) target?.select?.(); // as Tab would, so that typing replaces a name that was made up
    if (announcement) announce(announcement);
    if (warning) showToast(warning);
    this.#loadComboboxes(parts);
    this.dispatchEvent(new CustomEvent("rendered", { detail: parts }));
  }

  // Only a form with a dropdown that is searched loads its script.
  #loadComboboxes(parts) {
    if (findIn(parts, ".combobox").length) this.#comboboxes ??= import("./combobox.js").then((module) => module.setUpComboboxes(this));
  }

  // Morphing sets attributes. What a field shows is a property, which stops following them once it has been touched.
  #restoreField(field) {
    const property = isCheckable(field) ? "checked" : "value";
    let value = isCheckable(field) ? field.defaultChecked : field.defaultValue;
    if (field.options) value = (field.querySelector("[selected]") ?? field.options[0])?.value;
    if (this.#editedGroups.has(groupOf(field))) value = this.#editedValues.get(field) ?? field[property];
    if (field[property] !== value && !field.validity.badInput) field[property] = value;
  }
}
