// Adds a preview to an HTML code block.

import { addViewToggle, sandboxFrame } from "./code-view.js";
import { t } from "./i18n.js";

export function addView(block) {
  const frame = sandboxFrame("preview", t("Preview of the HTML"));
  frame.onload = () => frame.contentWindow.postMessage({ html: block.source, title: frame.title }, "*");
  addViewToggle(block, frame, t("Show the preview"));
}
