// Code that can be shown as what it makes. That is made in a frame which has no origin, and can reach no other host.

import { assign, button, element } from "../dom.js";
import { addStyles } from "../styles.js";
import { t } from "./text.js";

addStyles(`
.code > :is(img, iframe) { display: block; width: 100%; background: #fff; border: 1px solid var(--border); border-radius: 7px; color-scheme: light; }
.code > img { max-height: 560px; object-fit: scale-down; }
.code > iframe { height: 320px; }
.code > :is(.switch, .notice) { margin-top: 6px; }
.code > .switch { padding: 3px 10px; font-size: 13px; }
.code:has(> pre[hidden]) > .icon { display: none; }
`);

export function sandbox(name, title) {
  return element("iframe", { sandbox: "allow-scripts", title, src: new URL(`../frames/${name}`, import.meta.url) });
}

/** Adds a button that puts `view` in place of the code, and back. */
export function offer(block, view, label) {
  const code = block.querySelector("pre");
  const switcher = button(label, toggle, "switch");
  function toggle() {
    code.hidden = !code.hidden;
    if (code.hidden) code.after(view);
    else view.remove();
    assign(switcher, { says: code.hidden ? t("Show the code") : label });
  }
  return block.appendChild(switcher);
}
