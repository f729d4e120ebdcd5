// Lists an answer's source passages, and marks the figures that no source has. A citation, such as [2], opens its passage.

import { button, element, setProps } from "../dom.js";
import { renderMarkdown } from "../markdown.js";
import { addStyles } from "../styles.js";
import { t } from "./i18n.js";
import { renderPassageText } from "./passage.js";

addStyles(`
.sources { padding: 6px 12px; font-size: 13px; border: 1px solid var(--border); border-radius: 10px; }
.sources h3 { padding-block: 2px; }
.sources summary { color: var(--text); }
.sources blockquote { margin-bottom: 6px; }
.sources a { display: block; width: fit-content; padding-block: 3px; color: var(--link); }
.sources mark { color: var(--text); background: light-dark(#fdf0b8, #574a14); border-radius: 3px; box-decoration-break: clone; }
.unsupported { text-decoration: underline dotted light-dark(#a35a00, #f0b860) 2px; text-underline-offset: 3px; }
.unsupported-note { font-size: 12px; color: var(--muted); }
.citation { min-width: 20px; padding: 0 5px; margin-inline: 1px; font-size: 12px; color: var(--link); vertical-align: 1px; background: var(--shade); border-color: var(--border); border-radius: 10px; }
`);

const CITATION = /\[(\d{1,2}(?:, ?\d{1,2})*)\]/;
const MARKED = /\uFDD0(.*?)\uFDD1/su; // two code points that are reserved for a program's own use

export function render(box, { text, sources, unsupported = [] }, { host }) {
  const body = box.parentNode.querySelector(".text");
  box.replaceChildren();
  if (unsupported.length) {
    markFigures(body, text, unsupported);
    const figures = [...new Set(unsupported.map(({ text }) => text))];
    const list = figures.slice(0, 8).join(" · ") + (figures[8] ? " …" : "");
    box.append(element("p", { className: "unsupported-note", content: t("Not found in the sources: %(figures)s", { figures: list }) }));
  }
  if (!sources.length) return;
  const passages = new Map(sources.map((source) => [source.number, renderPassage(source, host.hasAttribute("signed-in"))]));
  const title = t("Sources");
  box.append(element("div", { className: "sources", role: "group", ariaLabel: title }, element("h3", { content: title }), ...passages.values()));
  replaceInText(body, CITATION, (list) => renderCitations(list, passages), "a, code, button");
}

/** Draws the answer again with signs around each figure, since its place is known only in the Markdown. */
function markFigures(body, text, figures) {
  const characters = [...text];
  for (const figure of figures) {
    characters[figure.start] = `\uFDD0${characters[figure.start]}`;
    characters[figure.start + [...figure.text].length - 1] += "\uFDD1";
  }
  if (body.matches(".plain")) body.textContent = characters.join("");
  else renderMarkdown(body, characters.join(""), false);
  replaceInText(body, MARKED, (figure) => element("span", { className: "unsupported", title: t("Not found in the sources") }, figure), "button");
}

/** Replaces each match of a pattern with one group, in the text that is not within `skipped`. */
function replaceInText(root, pattern, replace, skipped) {
  const parents = [root, ...root.querySelectorAll("*")].filter((each) => !each.closest(skipped));
  for (const node of parents.flatMap(({ childNodes }) => [...childNodes])) {
    if (node instanceof Text && pattern.test(node.data)) node.replaceWith(...node.data.split(pattern).flatMap((part, index) => (index % 2 ? replace(part) : part)));
  }
}

/** Renders one passage. It links to its record only for a member, since nobody else can open that page. */
function renderPassage({ number, collection, record, title, page, text, support = [] }, isMember) {
  const href = new URL(`../../collections/${collection}/records/${encodeURIComponent(record)}`, import.meta.url);
  return element(
    "details",
    {},
    element("summary", {}, `${number}. `, page ? t("%(title)s, page %(page)s", { title, page }) : title),
    element("blockquote", { dir: "auto" }, ...renderPassageText(text, support), isMember ? element("a", { href, target: "_blank", content: t("Open the record") }) : ""),
  );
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
  details.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}
