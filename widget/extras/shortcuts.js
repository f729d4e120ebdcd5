// The buttons above the composer. Each waits while an answer is being written.

import { button, element, icon } from "../dom.js";
import { addStyles } from "../styles.js";

addStyles(`
.shortcuts { display: flex; flex-wrap: wrap; align-items: center; gap: 6px; }
.shortcuts button { display: flex; align-items: center; gap: 6px; padding: 3px 12px 3px 10px; font-size: 13px; border-radius: 16px; }
.shortcuts svg { color: var(--link); }
.shortcuts [aria-disabled=true] { opacity: .55; cursor: default; }
`);

export function shortcut(chat, symbol, label, act, isReady = () => true) {
  const { session, composer } = chat;
  const row = composer.element.querySelector(".shortcuts") ?? composer.element.insertAdjacentElement("afterbegin", element("div", { className: "shortcuts" }));
  const pressed = button("", () => pressed.ariaDisabled === "true" || act());
  const update = () => (pressed.ariaDisabled = session.isRunning || session.isSending || !isReady());
  pressed.append(icon(symbol), element("span", { says: label }));
  session.addEventListener("change", update);
  update();
  row.append(pressed);
  return pressed;
}
