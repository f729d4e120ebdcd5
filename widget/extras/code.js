// A code block that is whole: its copy button, its colours, and what else it can be shown as.

import { element } from "../dom.js";
import { addStyles } from "../styles.js";
import { tokenizer } from "../vendor/speed-highlight/tokenize.js";
import { copyButton } from "./copying.js";
import { t } from "./text.js";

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

const MAX_HIGHLIGHTED = 50_000;

const ENRICHED = new Map([
  ["d2", () => import("./diagram.js")],
  ["html", () => import("./preview.js")],
]);

// Each vendored grammar, with its other names.
const GRAMMARS = {
  bash: "sh shell zsh console", c: "cpp c++ h", css: "scss", diff: "patch", docker: "dockerfile", go: "golang", html: "vue",
  ini: "conf", java: "kotlin csharp cs c#", js: "javascript jsx mjs node", jsdoc: "", json: "jsonc", lua: "", make: "makefile",
  md: "markdown", py: "python python3", regex: "", rs: "rust", sql: "postgresql sqlite mysql", todo: "", toml: "",
  ts: "typescript tsx", xml: "svg", yaml: "yml",
};

export async function finish(block) {
  block.append(copyButton(t("Copy the code"), block.source));
  const language = block.dataset.language.split(" ")[0].toLowerCase();
  ENRICHED.get(language)?.().then(({ enrich }) => enrich(block));
  if (!language || block.source.length > MAX_HIGHLIGHTED) return;
  const coloured = new DocumentFragment();
  const tokens = tokenizer(block.source, language, (text, type) => text && coloured.append(type ? element("span", { className: `token-${type}` }, text) : text));
  for (let step = tokens.next(); !step.done; ) step = tokens.next(await grammar(step.value));
  await unselected(block);
  block.querySelector("code").replaceChildren(coloured);
}

async function grammar(language) {
  const name = Object.keys(GRAMMARS).find((each) => each === language || GRAMMARS[each].split(" ").includes(language));
  return name && import(`../vendor/speed-highlight/languages/${name}.js`).then((module) => module.default, () => {});
}

/** Colouring replaces the text, so it waits while some of it is selected. */
async function unselected(block) {
  const selection = () => block.getRootNode().getSelection?.() ?? getSelection();
  while (selection().type === "Range" && selection().containsNode(block, true)) {
    await new Promise((resolve) => document.addEventListener("selectionchange", resolve, { once: true }));
  }
}
