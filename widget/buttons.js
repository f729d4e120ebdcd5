// The buttons that only some chats have. What stands behind each is loaded when it is first used.

import { assign, button, element, icon, iconButton, ICONS } from "./dom.js";
import { addStyles } from "./styles.js";
import { t } from "./text.js";

const IMAGES = "image/png,image/jpeg,image/gif,image/webp,image/tiff";

ICONS.image = "M5 3h14a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM7 9a2 2 0 1 0 4 0 2 2 0 0 0-4 0m14 6-3.086-3.086a2 2 0 0 0-2.828 0L6 21";
ICONS.clip = "m16 6-8.4 8.6a2 2 0 0 0 2.8 2.8l8.4-8.6a4 4 0 1 0-5.6-5.6l-8.4 8.5a6 6 0 1 0 8.5 8.5l8.4-8.5";
ICONS.wrench = "M14.7 6.3a1 1 0 0 0 0 1.4l1.6 1.6a1 1 0 0 0 1.4 0l3.77-3.77a6 6 0 0 1-7.94 7.94l-6.91 6.91a2.12 2.12 0 0 1-3-3l6.91-6.91a6 6 0 0 1 7.94-7.94z";

addStyles(`
.shortcuts { display: flex; flex-wrap: wrap; align-items: center; gap: 6px; }
.shortcuts button { display: flex; align-items: center; gap: 6px; padding: 3px 12px 3px 10px; font-size: 13px; border-radius: 16px; }
.shortcuts svg { color: var(--link); }
.shortcuts [aria-disabled=true] { opacity: .55; cursor: default; }
`);

export function attachButton(chat) {
  const { composer, host, session } = chat;
  const [symbol, label, accept] = session.opening.takesFiles ? ["clip", t("Attach a file"), `${IMAGES},application/pdf`] : ["image", t("Attach an image"), IMAGES];
  function add([...files]) {
    const before = composer.attachments;
    composer.attachments = import("./extras/attachments.js").then(({ attach }) => attach(chat, files), (problem) => (chat.complain(problem), before));
  }
  const choose = () => element("input", { type: "file", multiple: true, accept, onchange: ({ target }) => add(target.files) }).click();
  composer.buttons.prepend(iconButton(symbol, label, choose));
  for (const type of ["paste", "drop", "dragover"]) {
    host.addEventListener(type, (event) => {
      const { files, types } = event.clipboardData ?? event.dataTransfer;
      if (!types.includes("Files")) return;
      event.preventDefault();
      if (type !== "dragover") add(files);
    });
  }
}

export function toolButton(chat) {
  const opener = iconButton("wrench", t("Tools"), async () => (await import("./extras/tool-menu.js")).toggle(opener, chat));
  chat.composer.buttons.append(assign(opener, { ariaExpanded: "false" }));
}

export function fillButton(chat) {
  const asked = t("Fill in the form from the document");
  shortcut(chat, "sparkles", t("Fill from document"), () => chat.session.isSending || chat.send({ text: String(asked), fill: true }));
}

/** A button above the composer, which waits while an answer is being written. */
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
