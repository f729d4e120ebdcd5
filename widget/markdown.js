// Renders Markdown. It is parsed by marked, but never becomes an HTML string: each element is made here, from a short
// list, and the rest is text. So there is nothing to sanitise, and an image is a link that loads only when clicked.

import { element } from "./dom.js";
import { t } from "./i18n.js";
import { _Lexer as Lexer } from "./vendor/marked/lexer.js";

const PLAIN_TAGS = { paragraph: "p", blockquote: "blockquote", strong: "strong", em: "em", del: "del", list_item: "li", hr: "hr", br: "br" };

const stableBlocks = new WeakMap(); // by container, the blocks that more text cannot change: [count, length]

/** Renders `text` into `container`. While it streams, only its last two blocks are parsed again. */
export function renderMarkdown(container, text, isStreaming) {
  const [first, start] = (isStreaming && stableBlocks.get(container)) || [0, 0];
  const tokens = lex(text.slice(start));
  const blocks = tokens.filter(({ type }) => type !== "space" && type !== "def");
  patchChildren(container, blocks.map((block) => element("div", { dir: "auto" }, ...renderTokens([block]))), first);

  const done = tokens.slice(0, Math.max(tokens.indexOf(blocks.at(-2)), 0)).map(({ raw }) => raw).join("");
  if (done && text.startsWith(done, start)) stableBlocks.set(container, [first + blocks.length - 2, start + done.length]);
  for (const code of container.querySelectorAll(`:scope > ${isStreaming ? ":not(:last-child)" : "*"} .code:not(.whole)`)) {
    code.classList.add("whole");
    import("./extras/code-block.js").then(({ enhanceCodeBlock }) => enhanceCodeBlock(code));
  }
}

/** Updates the children from `first` on to match `nodes`. Unchanged ones stay, and keep any selection. */
export function patchChildren(parent, nodes, first = 0) {
  nodes.forEach((node, index) => {
    const old = parent.childNodes[first + index];
    node.normalize();
    if (!old) parent.append(node);
    else if (old instanceof Text && node instanceof Text) {
      let same = 0;
      while (same < old.length && old.data[same] === node.data[same]) same++;
      if (old.data !== node.data) old.replaceData(same, old.length, node.data.slice(same));
    } else if (old.source !== undefined && old.source === node.source) return;
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patchChildren(Object.assign(old, { source: node.source }), [...node.childNodes]);
    else old.replaceWith(node);
  });
  while (parent.childNodes.length > first + nodes.length) parent.lastChild.remove();
}

function lex(text) {
  const lexer = new Lexer({ gfm: true, breaks: true });
  // Only ~~ strikes: one tilde is a range, as in 5~10.
  const del = lexer.tokenizer.del.bind(lexer.tokenizer);
  lexer.tokenizer.del = (source, ...rest) => source.startsWith("~~") && del(source, ...rest);
  try {
    return lexer.lex(text);
  } catch {
    return [{ type: "code", text }]; // nested too deeply
  }
}

function renderTokens(tokens = []) {
  return tokens.flatMap((token) => {
    const children = () => renderTokens(token.tokens);
    if (token.type in PLAIN_TAGS) return element(PLAIN_TAGS[token.type], {}, ...children());
    switch (token.type) {
      case "heading":
        return element(`h${Math.min(token.depth + 2, 6)}`, {}, ...children());
      case "list":
        return element(token.ordered ? "ol" : "ul", token.ordered ? { start: token.start } : {}, ...renderTokens(token.items));
      case "checkbox":
        return token.checked ? "☑ " : "☐ ";
      case "code": {
        const code = element("div", { className: "code", dir: "ltr", source: token.text }, element("pre", { tabIndex: 0 }, element("code", {}, token.text)));
        code.dataset.language = token.lang ?? "";
        return code;
      }
      case "codespan":
        return element("code", { dir: "ltr" }, token.text);
      case "table":
        return element("div", { className: "table", tabIndex: 0 }, element("table", {}, tableRow("th", token.header), ...token.rows.map((cells) => tableRow("td", cells))));
      case "link":
        return link(token.href, children());
      case "image":
        return link(token.href, [token.text || t("Image")]);
      case "text":
        return token.tokens ? children() : decodeEntities(token.text);
      case "space":
      case "def":
        return [];
      default:
        return token.type === "html" && /^<br ?\/?>$/.test(token.raw) ? element("br") : (token.text ?? token.raw);
    }
  });
}

function tableRow(tag, cells) {
  return element("tr", {}, ...cells.map((cell) => element(tag, { className: cell.align ?? "" }, ...renderTokens(cell.tokens))));
}

function link(href, content) {
  if (href.startsWith("/collections/")) href = new URL(href, import.meta.url).href; // as the knowledge base tools give it
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return content;
  return element("a", { href: decodeEntities(href), title: href, target: "_blank", rel: "noopener noreferrer" }, ...content);
}

function decodeEntities(text) {
  return text.replace(/&#?\w+;/g, (entity) => new DOMParser().parseFromString(`<i>${entity}`, "text/html").body.textContent);
}
