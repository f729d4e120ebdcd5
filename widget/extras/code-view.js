// Switches a code block between its code and a rendered view.
// The view is made in a sandboxed frame, which has no origin and can reach no other host.

import { button, element, setProps } from "../dom.js";
import { addStyles } from "../styles.js";
import { t } from "./i18n.js";

addStyles(`
.code > :is(img, iframe) { display: block; width: 100%; background: #fff; border: 1px solid var(--border); border-radius: 7px; color-scheme: light; }
.code > img { max-height: 560px; object-fit: scale-down; }
.code > iframe { height: 320px; }
.code > :is(.switch, .notice) { margin-top: 6px; }
.code > .switch { padding: 3px 10px; font-size: 13px; }
.code:has(> pre[hidden]) > .icon { display: none; }
`);

export function sandboxFrame(name, title) {
  return element("iframe", { sandbox: "allow-scripts", title, src: new URL(`../frames/${name}`, import.meta.url) });
}

/** Adds a button that switches between the code and `view`, and returns it. */
export function addViewToggle(block, view, label) {
  const code = block.querySelector("pre");
  const toggleButton = button(label, toggle, "switch");
  function toggle() {
    code.hidden = !code.hidden;
    if (code.hidden) code.after(view);
    else view.remove();
    setProps(toggleButton, { content: code.hidden ? t("Show the code") : label });
  }
  return block.appendChild(toggleButton);
}
