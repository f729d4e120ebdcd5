// Markdown is parsed by marked, but never becomes an HTML string: each element is made here, from a short list, and
// all the rest is text. So there is nothing to sanitise, and an image is a link that loads only when it is clicked.

import { element } from "./dom.js";
import { t } from "./text.js";
import { Lexer } from "./vendor/marked/marked.esm.js";

const PLAIN_TAGS = { paragraph: "p", blockquote: "blockquote", strong: "strong", em: "em", del: "del", list_item: "li", hr: "hr", br: "br" };

const sources = new WeakMap(); // of each block on screen

/** Blocks that have not changed stay, and so does any selection in them. */
export function drawMarkdown(box, text) {
  let blocks;
  try {
    blocks = Lexer.lex(text, { gfm: true, breaks: true }).filter(({ type }) => type !== "space" && type !== "def");
  } catch {
    blocks = [{ type: "code", raw: text, text }]; // nested too deeply to parse
  }
  blocks.forEach((block, index) => {
    const old = box.children[index];
    if (old && sources.get(old) === block.raw) return;
    const drawn = element("div", {}, ...draw([block]));
    sources.set(drawn, block.raw);
    if (old) old.replaceWith(drawn);
    else box.append(drawn);
  });
  while (box.children.length > blocks.length) box.lastElementChild.remove();
}

function draw(tokens = []) {
  return tokens.flatMap((token) => {
    const inside = () => draw(token.tokens);
    if (token.type in PLAIN_TAGS) return element(PLAIN_TAGS[token.type], {}, ...inside());
    switch (token.type) {
      case "heading":
        return element(`h${Math.min(token.depth + 2, 6)}`, {}, ...inside());
      case "list":
        return element(token.ordered ? "ol" : "ul", token.ordered ? { start: token.start } : {}, ...draw(token.items));
      case "checkbox":
        return token.checked ? "☑ " : "☐ ";
      case "code":
        return element("pre", { tabIndex: 0 }, element("code", {}, token.text));
      case "codespan":
        return element("code", {}, token.text);
      case "table":
        return element("div", { className: "table", tabIndex: 0 }, element("table", {}, row("th", token.header), ...token.rows.map((cells) => row("td", cells))));
      case "link":
        return link(token.href, inside());
      case "image":
        return link(token.href, [token.text || t("Image")]);
      case "text":
        return token.tokens ? inside() : decoded(token.text);
      case "space":
      case "def":
        return [];
      default:
        return token.text ?? token.raw;
    }
  });
}

function row(tag, cells) {
  return element("tr", {}, ...cells.map((cell) => element(tag, { className: cell.align ?? "" }, ...draw(cell.tokens))));
}

function link(href, content) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return content;
  return element("a", { href: decoded(href), title: href, target: "_blank", rel: "noopener noreferrer" }, ...content);
}

function decoded(text) {
  return text.replace(/&#?\w+;/g, (entity) => new DOMParser().parseFromString(`<i>${entity}`, "text/html").body.textContent);
}
