// Builds elements, icons and buttons.

import { inLanguage, language, Translatable } from "./i18n.js";

// From Lucide: see vendor/lucide/LICENSE. Extras add their own.
export const ICONS = {
  sparkles: "M11 2.8a1 1 0 0 1 2 0l1 5.6a2 2 0 0 0 1.6 1.6l5.6 1a1 1 0 0 1 0 2l-5.6 1a2 2 0 0 0-1.6 1.6l-1 5.6a1 1 0 0 1-2 0l-1-5.6a2 2 0 0 0-1.6-1.6l-5.6-1a1 1 0 0 1 0-2l5.6-1a2 2 0 0 0 1.6-1.6zM20 2v4M22 4h-4",
  message: "M21 15a2 2 0 0 1-2 2H7l-4 4V5a2 2 0 0 1 2-2h14a2 2 0 0 1 2 2z",
  bot: "M12 8V4H8M6 8h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2v-8a2 2 0 0 1 2-2M2 14h2M20 14h2M15 13v2M9 13v2",
  help: "M2 12a10 10 0 1 0 20 0 10 10 0 1 0-20 0M9.1 9a3 3 0 0 1 5.8 1c0 2-3 3-3 3M12 17h.01",
  shield: "M20 13c0 5-3.5 7.5-8 9-4.5-1.5-8-4-8-9V5c3 0 6-1 8-3 2 2 5 3 8 3zM9 12l2 2 4-4",
  reset: "M3 12a9 9 0 1 0 9-9 9.75 9.75 0 0 0-6.74 2.74L3 8M3 3v5h5",
  expand: "M15 3h6v6M21 3l-7 7M3 21l7-7M9 21H3v-6",
  shrink: "M14 10l7-7M20 10h-6V4M3 21l7-7M4 14h6v6",
  up: "m5 12 7-7 7 7M12 19V5",
  down: "m5 12 7 7 7-7M12 19V5",
  close: "M18 6 6 18M6 6l12 12",
  stop: "M6 6h12v12H6z",
  keyboard: "M4 4h16a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2M7 16h10M7 8h.01M12 8h.01M17 8h.01M9 12h.01M15 12h.01",
};

// The host's own scripts can set `values` and `getToken` until the page is ready.
export const pageReady = new Promise((resolve) => {
  if (document.readyState === "complete" || performance.getEntriesByType("navigation")[0]?.domContentLoadedEventStart) setTimeout(resolve);
  else document.addEventListener("DOMContentLoaded", () => setTimeout(resolve));
});

const translatables = new WeakMap(); // each node's, by property
const languages = new WeakMap(); // the one that each node was translated into

export function element(tag, properties = {}, ...children) {
  const node = setProps(document.createElement(tag), properties);
  node.append(...children.map((child) => (child instanceof Translatable ? setProps(document.createElement("span"), { content: child }) : child)));
  return node;
}

/** Sets properties; `content` sets the children. A Translatable is kept for `retranslate`. */
export function setProps(node, properties) {
  const code = languages.get(node) ?? language;
  for (const [name, value] of Object.entries(properties)) {
    if (value instanceof Translatable) {
      translatables.set(node, { ...translatables.get(node), [name]: value });
      languages.set(node, code);
    } else delete translatables.get(node)?.[name];
    inLanguage(code, () => (name === "content" ? node.replaceChildren(...(value.parts ?? [value])) : (node[name] = value)));
  }
  return node;
}

/** Puts an element, and all that is in it, into a language. */
export function retranslate(root, code) {
  for (const node of [root, ...root.querySelectorAll("*")]) {
    if (languages.get(node) === code) continue;
    languages.set(node, code);
    setProps(node, translatables.get(node) ?? {});
  }
}

/** Puts whatever is added to `root` into its `lang`, before it is drawn. A node is made before it has a window. */
export function keepTranslated(root) {
  new MutationObserver((changes) => {
    for (const node of changes.flatMap(({ addedNodes }) => [...addedNodes])) if (node instanceof Element) retranslate(node, root.lang);
  }).observe(root, { childList: true, subtree: true });
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.ariaHidden = "true";
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export const button = (content, onclick, className = "") => element("button", { type: "button", className, content, onclick });

export const iconButton = (name, label, onclick, className = "") =>
  element("button", { type: "button", className: `icon ${className}`, ariaLabel: label, title: label, onclick }, icon(name));
