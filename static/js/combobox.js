// A dropdown that is searched by typing. The hidden field before its box holds the option that was picked.

import htmx from "../vendor/htmx/htmx.esm.min.js";
import { announce } from "./toast.js";

const MOST_SHOWN = 100;
const ANNOUNCE_DELAY = 700;

const isBox = (element) => element.matches?.(".combobox > [role=combobox]:read-write");
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

// A redraw must not close the list.
htmx.registerExtension("open-comboboxes", {
  htmx_before_morph_attr: (element, { attrName }) => !(isBox(element) && ["aria-expanded", "aria-activedescendant"].includes(attrName)),
});

function readOptions(box) {
  const { list } = document.getElementById(box.parentElement.dataset.options).dataset;
  return JSON.parse(list).map(([value, label, description]) => ({ value, label, description }));
}

/** Lists the options that have every word of the text: first the one whose code or label it is, then those that begin with it. */
function findMatches(options, text) {
  const wanted = fold(text);
  const rank = ({ value, label }) => (fold(label) === wanted ? 0 : fold(value) === wanted ? 1 : fold(label).startsWith(wanted) ? 2 : 3);
  const hasWords = ({ label, description }) => wanted.split(/\s+/).every((word) => fold(`${label} ${description}`).includes(word));
  return options.filter((option) => hasWords(option) || rank(option) === 1).sort((one, other) => rank(one) - rank(other));
}

export function setUpComboboxes(liveForm) {
  const pickedOf = (box) => box.parentElement.querySelector("input");
  const popupOf = (box) => box.nextElementSibling;
  const isOpen = (box) => box.ariaExpanded === "true";
  let shown = [];
  let active = -1;
  let announcement;

  function open(box) {
    const { none, more, count, otherLabel } = box.parentElement.dataset;
    const picked = pickedOf(box).value;
    const text = picked ? "" : box.value.trim();
    const matches = text ? findMatches(readOptions(box), text) : readOptions(box);
    shown = text ? matches.slice(0, MOST_SHOWN) : matches;
    if (otherLabel && text && !matches.some(({ label }) => fold(label) === fold(text))) shown.push({ value: "", label: text, description: otherLabel });

    const list = create("div", { id: box.getAttribute("aria-controls"), role: "listbox", tabIndex: -1, ariaLabel: box.labels[0].textContent });
    for (const [index, { label, description }] of shown.entries()) {
      const item = list.appendChild(create("div", { id: `${list.id}-${index}`, role: "option", ariaSelected: "false", dir: "auto", textContent: label }));
      if (description) item.append(create("small", { textContent: description }));
    }
    list.hidden = !shown.length;
    const note = !shown.length ? none : text && matches.length > MOST_SHOWN ? more : "";
    popupOf(box).replaceChildren(list, ...(note ? [create("p", { className: "muted", textContent: note })] : []));
    popupOf(box).hidden = false;
    box.ariaExpanded = "true";
    popupOf(box).scrollIntoView({ block: "nearest" });
    activate(box, picked ? shown.findIndex(({ value }) => value === picked) : -1);
    clearTimeout(announcement);
    announcement = setTimeout(() => announce(shown.length ? count.replace("{count}", matches.length) : none), ANNOUNCE_DELAY);
  }

  function activate(box, index) {
    const items = popupOf(box).querySelectorAll("[role=option]");
    items[active]?.setAttribute("aria-selected", "false");
    const item = items[(active = index)];
    if (!item) return box.removeAttribute("aria-activedescendant");
    item.ariaSelected = "true";
    item.scrollIntoView({ block: "nearest" });
    box.setAttribute("aria-activedescendant", item.id);
  }

  function close(box) {
    clearTimeout(announcement);
    popupOf(box).replaceChildren();
    popupOf(box).hidden = true;
    box.ariaExpanded = "false";
    activate(box, -1);
  }

  function pick(box, { value, label }) {
    pickedOf(box).value = value;
    box.value = label;
    close(box);
    box.dispatchEvent(new Event("change", { bubbles: true }));
  }

  // These run before the form's own listeners, which send what is typed and take Enter for Submit.
  const listen = (type, listener) => liveForm.form.addEventListener(type, (event) => isBox(event.target) && listener(event.target, event), true);

  listen("input", (box) => document.activeElement === box && open(box));

  listen("click", (box) => {
    if (isOpen(box)) return;
    if (pickedOf(box).value) box.select();
    open(box);
  });

  listen("keydown", (box, event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || isOpen(box))) return;
    if (event.key === "Tab" && shown[active]) return pick(box, shown[active]);
    if (step) {
      if (!isOpen(box)) open(box);
      else if (active >= 0) activate(box, (active + step + shown.length) % shown.length);
      if (active < 0 && !event.altKey) activate(box, step > 0 ? 0 : shown.length - 1);
    } else if (event.key === "Enter") {
      const chosen = shown[active] ?? (box.value.trim() && shown[0]);
      chosen ? pick(box, chosen) : close(box);
    } else if (event.key === "Escape") close(box);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  // A label that was typed in full becomes its option, which then outlasts a change of language.
  listen("focusout", (box) => {
    const same = pickedOf(box).value ? [] : readOptions(box).filter(({ label }) => fold(label) === fold(box.value));
    same.length === 1 ? pick(box, same[0]) : close(box);
  });

  liveForm.form.addEventListener("mousedown", (event) => event.target.closest(".combobox__popup") && event.preventDefault()); // the box keeps the focus
  liveForm.form.addEventListener("click", ({ target }) => {
    const item = target.closest(".combobox__popup [role=option]");
    if (item) pick(item.closest(".combobox").querySelector("[role=combobox]"), shown[[...item.parentElement.children].indexOf(item)]);
  });

  // The user may have clicked or begun to type before this script arrived.
  const focused = document.activeElement;
  if (isBox(focused) && !pickedOf(focused).value) open(focused);
}
