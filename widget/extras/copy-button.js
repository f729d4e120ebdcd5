// A button that copies text to the clipboard.

import { element, icon, iconButton, ICONS, setProps } from "../dom.js";
import { t } from "./i18n.js";

ICONS.copy = "M10 8h10a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H10a2 2 0 0 1-2-2V10a2 2 0 0 1 2-2M4 16a2 2 0 0 1-2-2V4a2 2 0 0 1 2-2h10a2 2 0 0 1 2 2";
ICONS.check = "M20 6 9 17l-5-5";

export function copyButton(label, text) {
  const button = iconButton("copy", label, async () => {
    // A host without HTTPS has no clipboard object.
    const isCopied = await (navigator.clipboard?.writeText(text).then(() => true, () => false) ?? copyBySelecting(text, button));
    if (!isCopied) return;
    setIcon("check", t("Copied"));
    setTimeout(() => setIcon("copy", label), 2000);
  });
  const setIcon = (name, title) => setProps(button, { ariaLabel: title, title: title }).replaceChildren(icon(name));
  return button;
}

function copyBySelecting(text, button) {
  const field = element("textarea", { className: "unseen", value: text });
  button.after(field);
  field.select();
  const isCopied = document.execCommand("copy");
  field.remove();
  button.focus();
  return isCopied;
}
