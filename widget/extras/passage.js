// Draws a cited passage with its headings and tables, and marks the sentences and rows that support the answer.
// All else stays as it is written, since most passages are not Markdown.

import { element } from "../dom.js";
import { addStyles } from "../styles.js";

addStyles(`
.sources .table { margin-block: 4px; }
.sources :is(th, td) { padding: 2px 6px; }
.sources blockquote strong { display: block; }
.sources blockquote p { padding: 0; border: 0; }
`);

const HEADING_OR_TABLE = /^(#{1,6} .+|[^|\n]*\|.*(?:\n[^|\n]*\|.*)+)$/m;
const HEADING_MARK = /^#+ (?!.*\n)/;
const DIVIDER = /^[ :|-]+$/;
const CELL_EDGE = /(?<!\\)\|/;

export function renderPassageText(text, support) {
  return text.split(HEADING_OR_TABLE).map((each) => each.replace(/^\n+|\n+$/g, "")).map((block, index) => {
    if (index % 2 === 0) return block && renderProse(block, support);
    return HEADING_MARK.test(block) ? element("strong", {}, block.replace(HEADING_MARK, "")) : renderTable(block, support);
  });
}

function renderProse(text, support) {
  return element("p", { className: "plain" }, ...markSentences(text, support));
}

function markSentences(text, [sentence, ...others]) {
  if (!sentence) return [text];
  return text.split(sentence).flatMap((part, index) => [index ? element("mark", {}, sentence) : "", ...markSentences(part, others)]);
}

/** Draws lines with bars as a table, if they all have the same number of cells. */
function renderTable(text, support) {
  const lines = text.split("\n").filter((line) => !DIVIDER.test(line));
  const rows = lines.map(splitRow);
  if (rows.length < 2 || rows.some((cells) => cells.length !== rows[0].length)) return renderProse(text, support);
  const drawn = rows.map((cells, number) => {
    const isMarked = support.some((sentence) => lines[number].includes(sentence) || sentence.includes(lines[number].trim()));
    return element("tr", {}, ...cells.map((cell) => element(number || !cell ? "td" : "th", {}, isMarked && cell ? element("mark", {}, cell) : cell)));
  });
  return element("div", { className: "table", tabIndex: 0 }, element("table", {}, ...drawn));
}

function splitRow(line) {
  return line.trim().replace(/^\||(?<!\\)\|$/g, "").split(CELL_EDGE).map((cell) => cell.trim().replaceAll("\\|", "|"));
}
