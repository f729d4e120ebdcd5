// An HTML block can be looked at as a page.

import { offer, sandbox } from "./showing.js";
import { t } from "./text.js";

export function enrich(block) {
  const frame = sandbox("preview", t("Preview of the HTML"));
  frame.onload = () => frame.contentWindow.postMessage({ html: block.source, title: frame.title }, "*");
  offer(block, frame, t("Show the preview"));
}
