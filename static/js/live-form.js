// A form that the server redraws while it is being used.
//
// Requests go one at a time. Each carries the fields edited since the last, and those marked `data-always`. The answer
// is morphed in, and whatever was edited meanwhile is put back, so no answer takes the focus, the caret or any text.
// Fields whose names agree up to a colon travel together. A button with `data-send` adds its own fields.

import htmx from "../vendor/htmx/htmx.esm.min.js";
import { announce, messages, problemOf, toast } from "./feedback.js";

const TYPING_PAUSE = 200;
const RETRY_DELAY = 3000;
const LEFT_IN_A_HURRY = "formside:left-in-a-hurry";

const groupOf = (field) => field.name.split(":")[0];
const isTickable = (field) => field.type === "checkbox" || field.type === "radio";

export class LiveForm extends EventTarget {
  #edited = new Set(); // groups
  #held = new Map(); // the state of each edited field
  #queue = Promise.resolve();
  #waiting = 0;
  #timer;
  #pointerUp = Promise.resolve();

  constructor(form) {
    super();
    this.form = form;
    form.addEventListener("input", ({ target }) => target.name && this.edit(target));
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("click", (event) => this.#click(event));
    form.addEventListener("pointerdown", ({ target }) => target.closest("button, label, a") && this.#holdStill());
    document.addEventListener("visibilitychange", () => document.hidden && this.settled());
    addEventListener("beforeunload", (event) => (form.dataset.state === "failed" ? event.preventDefault() : this.#leave()));
    addEventListener("pagehide", () => this.#leave());
    if (sessionStorage.getItem(LEFT_IN_A_HURRY) === this.#address) this.#sendAfter(TYPING_PAUSE);
    sessionStorage.removeItem(LEFT_IN_A_HURRY);
  }

  get isIdle() {
    return !this.#edited.size && !this.#waiting;
  }

  get effects() {
    return document.getElementById("effects").dataset;
  }

  get #address() {
    return this.form.getAttribute("action");
  }

  get #fields() {
    return [...this.form.querySelectorAll(":is(input, select, textarea)[name]")];
  }

  /** Note that a field has changed, and send it once the typing pauses. */
  edit(field) {
    this.#edited.add(groupOf(field));
    for (const each of this.form.querySelectorAll(`[name="${CSS.escape(field.name)}"]`)) {
      this.#held.set(each, isTickable(each) ? each.checked : each.value);
    }
    this.form.dataset.state = "busy";
    this.#sendAfter(field.type === "text" || field.type === "textarea" ? TYPING_PAUSE : 0);
  }

  /** Send the edits now, with a command's fields. */
  send(command = "") {
    clearTimeout(this.#timer);
    this.#waiting++;
    this.form.dataset.state = "busy";
    this.#queue = this.#queue
      .then(() => this.#exchange(new URLSearchParams(command)))
      .catch(reportError)
      .finally(() => {
        this.#waiting--;
        if (this.isIdle) delete this.form.dataset.state;
      });
    return this.#queue;
  }

  settled() {
    return this.#edited.size ? this.send() : this.#queue;
  }

  // On a reload, the next page can be drawn before these last edits arrive. So it asks to be drawn again.
  #leave() {
    if (this.isIdle) return;
    sessionStorage.setItem(LEFT_IN_A_HURRY, this.#address);
    if (this.#edited.size && navigator.sendBeacon(this.#address, this.#body())) this.#edited.clear();
  }

  #sendAfter(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.send(), delay);
  }

  async #click(event) {
    const button = event.target.closest("[data-send]");
    const link = event.target.closest("a[href]:not([target])");
    if (link && !this.isIdle) {
      event.preventDefault();
      await this.settled();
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

  // A redraw between the press and the release could move a button from under the pointer.
  #holdStill() {
    this.#pointerUp = new Promise((resolve) => {
      const options = { once: true, capture: true };
      for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, () => setTimeout(resolve), options);
    });
  }

  #body(command = []) {
    const body = new URLSearchParams();
    for (const field of this.#fields) {
      if (!("always" in field.dataset || this.#edited.has(groupOf(field)))) continue;
      if (!isTickable(field)) body.append(field.name, field.validity.badInput ? "incomplete" : field.value);
      else if (field.checked) body.append(field.name, field.value);
      else if (!body.has(field.name)) body.append(field.name, "");
    }
    for (const [name, value] of command) body.append(name, value);
    this.dispatchEvent(new CustomEvent("sending", { detail: body }));
    return body;
  }

  async #exchange(command) {
    if ("closed" in this.effects) return this.#edited.clear();
    const body = this.#body(command);
    const sent = this.#edited;
    this.#edited = new Set();
    let response, text;
    try {
      response = await fetch(this.#address, { method: "POST", body, headers: { "HX-Request": "true" } });
      text = await response.text();
    } catch {
      response = null;
    }
    if (response?.headers.has("HX-Redirect")) return location.assign(response.headers.get("HX-Redirect"));
    if (response?.ok) return this.#draw(text);

    for (const group of sent) this.#edited.add(group);
    this.form.dataset.state = "failed";
    const problem = response ? problemOf(text) : { detail: messages.offline };
    if (this.dispatchEvent(new CustomEvent("refused", { cancelable: true, detail: problem }))) toast(problem.detail);
    const mayPassNextTime = !response || response.status >= 500 || command.size;
    if (this.#edited.size && mayPassNextTime) this.#sendAfter(RETRY_DELAY);
  }

  async #draw(text) {
    await this.#pointerUp;
    const focused = document.activeElement;
    await htmx.swap({ text, target: this.form, sourceElement: this.form, swap: "innerMorph" });
    for (const field of this.#fields) this.#restore(field);
    if (!this.#edited.size) this.#held.clear();

    const { focus, announce: news, toast: warning } = this.effects;
    const wasDropped = focused.id && document.activeElement === document.body;
    const place = document.getElementById(focus || (wasDropped ? focused.id : ""));
    const target = place?.matches("fieldset, div:not([tabindex])") ? place.querySelector(":is(input, select, textarea, button, a):not([type=hidden])") : place;
    target?.focus();
    if (focus) target?.select?.(); // as Tab would, so that typing replaces a name that was made up
    if (news) announce(news);
    if (warning) toast(warning);
    this.dispatchEvent(new Event("drawn"));
  }

  // Morphing sets attributes. What a field shows is a property, which stops following them once it has been touched.
  #restore(field) {
    const property = isTickable(field) ? "checked" : "value";
    let wanted = isTickable(field) ? field.defaultChecked : field.defaultValue;
    if (field.options) wanted = (field.querySelector("[selected]") ?? field.options[0])?.value;
    if (this.#edited.has(groupOf(field))) wanted = this.#held.get(field) ?? field[property];
    if (field[property] !== wanted && !field.validity.badInput) field[property] = wanted;
  }
}
