// A pop-up menu above the composer. It closes on Escape, and when the focus or a click goes elsewhere.

import { element } from "../dom.js";
import { addStyles } from "../styles.js";

addStyles(`
.menu { position: absolute; inset: auto max(16px, 50% - 380px) 100% auto; z-index: 1; width: min(320px, 100% - 32px); max-height: min(340px, 45dvh); padding: 8px; overflow-y: auto; font-size: 14px; background: var(--surface); border: 1px solid var(--border); border-radius: 10px; outline: 0; box-shadow: var(--shadow); }
.menu :is(h3, h4, .notice) { padding: 4px 8px; }
.menu h4 { margin-top: 4px; font-size: 12px; color: var(--muted); }
.menu label { display: flex; gap: 10px; padding: 6px 8px; border-radius: 7px; cursor: pointer; overflow-wrap: anywhere; }
.menu label:hover { background: var(--shade); }
.menu input { flex: none; width: 16px; height: 16px; margin: 3px 0 0; accent-color: var(--link); }
.menu small { display: -webkit-box; overflow: hidden; font-size: 12px; color: var(--muted); -webkit-box-orient: vertical; -webkit-line-clamp: 2; }
.icon[aria-expanded=true] { color: var(--link); background: var(--shade); }
`);

const closers = new WeakMap(); // by the button that opened it

/** Opens the menu and returns the element for its content. If it is open, closes it and returns nothing. */
export function toggleMenu(opener, title) {
  if (closers.has(opener)) return closers.get(opener)();
  const content = element("div");
  const menu = element("div", { className: "menu", role: "group", ariaLabel: title, tabIndex: -1 }, element("h3", { content: title }), content);
  const listeners = new AbortController();
  function close() {
    listeners.abort();
    closers.delete(opener);
    opener.ariaExpanded = "false";
    if (menu.matches(":focus-within")) opener.focus();
    menu.remove();
  }
  const closeIfOutside = (event) => event.composedPath().some((node) => node === menu || node === opener) || close();
  const options = { signal: listeners.signal };
  document.addEventListener("pointerdown", closeIfOutside, options);
  for (const root of [document, opener.getRootNode()]) root.addEventListener("focusin", closeIfOutside, options);
  for (const each of [menu, opener]) {
    each.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      event.stopPropagation(); // the window around it stays open
      close();
    }, options);
  }
  closers.set(opener, close);
  opener.ariaExpanded = "true";
  opener.after(menu);
  menu.focus();
  return content;
}

export function menuOption(input, label, help) {
  return element("label", {}, input, element("span", {}, label, help ? element("small", { content: help }) : ""));
}
