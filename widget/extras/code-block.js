// Adds a copy button, syntax highlighting and any other view (diagram or preview) to a finished code block.

import { element } from "../dom.js";
import { addStyles } from "../styles.js";
import { tokenizer } from "../vendor/speed-highlight/tokenize.js";
import { copyButton } from "./copy-button.js";
import { t } from "./i18n.js";

addStyles(`
.code { position: relative; }
.code pre { min-height: 40px; padding-right: 40px; }
.code > .icon { position: absolute; top: 4px; right: 4px; background: var(--shade); }
.token-cmnt { color: var(--muted); font-style: italic; }
:is(.token-kwd, .token-err, .token-deleted) { color: light-dark(#a3261b, #ff9d94); }
:is(.token-str, .token-insert) { color: light-dark(#17653a, #8fd6a5); }
:is(.token-num, .token-bool, .token-type, .token-var) { color: light-dark(#0b57a4, #8cc4ff); }
:is(.token-func, .token-section) { color: light-dark(#4c35a8, #cbb8ff); }
:is(.token-class, .token-esc) { color: light-dark(#7d4e00, #f2c572); }
`);

const MAX_HIGHLIGHT_LENGTH = 50_000;

const VIEWERS = new Map([
  ["d2", () => import("./diagram.js")],
  ["html", () => import("./html-preview.js")],
]);

// Each vendored grammar, with its other names.
const GRAMMARS = {
  bash: "sh shell zsh console", c: "cpp c++ h", css: "scss", diff: "patch", docker: "dockerfile", go: "golang", html: "vue",
  ini: "conf", java: "kotlin csharp cs c#", js: "javascript jsx mjs node", jsdoc: "", json: "jsonc", lua: "", make: "makefile",
  md: "markdown", py: "python python3", regex: "", rs: "rust", sql: "postgresql sqlite mysql", todo: "", toml: "",
  ts: "typescript tsx", xml: "svg", yaml: "yml",
};

export async function enhanceCodeBlock(block) {
  block.append(copyButton(t("Copy the code"), block.source));
  const language = block.dataset.language.split(" ")[0].toLowerCase();
  VIEWERS.get(language)?.().then(({ addView }) => addView(block));
  if (!language || block.source.length > MAX_HIGHLIGHT_LENGTH) return;
  const highlighted = new DocumentFragment();
  const tokens = tokenizer(block.source, language, (text, type) => text && highlighted.append(type ? element("span", { className: `token-${type}` }, text) : text));
  for (let step = tokens.next(); !step.done; ) step = tokens.next(await loadGrammar(step.value));
  await waitUntilUnselected(block);
  block.querySelector("code").replaceChildren(highlighted);
}

async function loadGrammar(language) {
  const name = Object.keys(GRAMMARS).find((each) => each === language || GRAMMARS[each].split(" ").includes(language));
  return name && import(`../vendor/speed-highlight/languages/${name}.js`).then((module) => module.default, () => {});
}

/** Waits until none of the block is selected, since highlighting replaces its text. */
async function waitUntilUnselected(block) {
  const selection = () => block.getRootNode().getSelection?.() ?? getSelection();
  while (selection().type === "Range" && selection().containsNode(block, true)) {
    await new Promise((resolve) => document.addEventListener("selectionchange", resolve, { once: true }));
  }
}
