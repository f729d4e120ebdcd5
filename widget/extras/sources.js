// Lists an answer's source passages. A citation in its text, such as [2], opens that passage.

import { button, element, setProps } from "../dom.js";
import { addStyles } from "../styles.js";
import { t } from "./i18n.js";

addStyles(`
.sources { padding: 6px 12px; font-size: 13px; border: 1px solid var(--border); border-radius: 10px; }
.sources h3 { padding-block: 2px; }
.sources summary { color: var(--text); }
.sources blockquote { margin-bottom: 6px; }
.sources a { display: block; width: fit-content; padding-block: 3px; color: var(--link); }
.citation { min-width: 20px; padding: 0 5px; margin-inline: 1px; font-size: 12px; color: var(--link); vertical-align: 1px; background: var(--shade); border-color: var(--border); border-radius: 10px; }
`);

const CITATION = /\[(\d{1,2}(?:, ?\d{1,2})*)\]/;

export function render(box, { sources }, { host }) {
  const passages = new Map(sources.map((source) => [source.number, renderPassage(source, host.hasAttribute("signed-in"))]));
  const title = t("Sources");
  box.replaceChildren(element("div", { className: "sources", role: "group", ariaLabel: title }, element("h3", { content: title }), ...passages.values()));
  for (const text of findTextNodes(box.parentNode.querySelector(".text"))) {
    if (CITATION.test(text.data)) text.replaceWith(...text.data.split(CITATION).flatMap((part, index) => (index % 2 ? renderCitations(part, passages) : part)));
  }
}

/** Renders one passage. It links to its record only for a member, since nobody else can open that page. */
function renderPassage({ number, collection, record, title, page, text }, isMember) {
  const href = new URL(`../../collections/${collection}/records/${encodeURIComponent(record)}`, import.meta.url);
  return element(
    "details",
    {},
    element("summary", {}, `${number}. `, page ? t("%(title)s, page %(page)s", { title, page }) : title),
    element("blockquote", { className: "plain", dir: "auto" }, text, isMember ? element("a", { href, target: "_blank", content: t("Open the record") }) : ""),
  );
}

function findTextNodes(root) {
  const parents = [root, ...root.querySelectorAll("*")].filter((each) => !each.closest("a, code, button"));
  return parents.flatMap(({ childNodes }) => [...childNodes].filter((node) => node instanceof Text));
}

function renderCitations(list, passages) {
  const numbers = list.split(",").map(Number);
  if (!numbers.every((number) => passages.has(number))) return `[${list}]`;
  return numbers.map((number) => setProps(button(number, () => openPassage(passages.get(number)), "citation"), { ariaLabel: t("Source %(number)s", { number }) }));
}

function openPassage(details) {
  details.open = true;
  details.firstChild.focus();
  details.scrollIntoView({ block: "nearest" });
}
