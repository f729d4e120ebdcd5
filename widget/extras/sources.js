// The passages that an answer rests on. A citation in its text, such as [2], opens that passage.

import { assign, button, element } from "../dom.js";
import { addStyles } from "../styles.js";
import { t } from "./text.js";

addStyles(`
.sources { padding: 6px 12px; font-size: 13px; border: 1px solid var(--border); border-radius: 10px; }
.sources h3 { padding-block: 2px; }
.sources summary { color: var(--text); }
.sources blockquote { margin-bottom: 6px; }
.sources a { display: block; width: fit-content; padding-block: 3px; color: var(--link); }
.citation { min-width: 20px; padding: 0 5px; margin-inline: 1px; font-size: 12px; color: var(--link); vertical-align: 1px; background: var(--shade); border-color: var(--border); border-radius: 10px; }
`);

const CITATION = /\[(\d{1,2}(?:, ?\d{1,2})*)\]/;

export function draw(box, { sources }, { host }) {
  const passages = new Map(sources.map((source) => [source.number, passage(source, host.hasAttribute("signed-in"))]));
  const title = t("Sources");
  box.replaceChildren(element("div", { className: "sources", role: "group", ariaLabel: title }, element("h3", { says: title }), ...passages.values()));
  for (const text of prose(box.parentNode.querySelector(".text"))) {
    if (CITATION.test(text.data)) text.replaceWith(...text.data.split(CITATION).flatMap((part, index) => (index % 2 ? citations(part, passages) : part)));
  }
}

/** Only a member can open the collection's own pages. */
function passage({ number, collection, record, title, page, text }, isMember) {
  const href = new URL(`../../collections/${collection}/records/${encodeURIComponent(record)}`, import.meta.url);
  return element(
    "details",
    {},
    element("summary", {}, `${number}. `, page ? t("%(title)s, page %(page)s", { title, page }) : title),
    element("blockquote", { className: "plain" }, text, isMember ? element("a", { href, target: "_blank", says: t("Open the record") }) : ""),
  );
}

function prose(root) {
  const holders = [root, ...root.querySelectorAll("*")].filter((each) => !each.closest("a, code, button"));
  return holders.flatMap(({ childNodes }) => [...childNodes].filter((node) => node instanceof Text));
}

function citations(listed, passages) {
  const numbers = listed.split(",").map(Number);
  if (!numbers.every((number) => passages.has(number))) return `[${listed}]`;
  return numbers.map((number) => assign(button(number, () => reveal(passages.get(number)), "citation"), { ariaLabel: t("Source %(number)s", { number }) }));
}

function reveal(details) {
  details.open = true;
  details.firstChild.focus();
  details.scrollIntoView({ block: "nearest" });
}
