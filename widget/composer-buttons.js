// The composer's optional buttons: attach, tools and fill. Each loads its module on first use.

import { button, element, icon, iconButton, ICONS, setProps } from "./dom.js";
import { t } from "./i18n.js";
import { addStyles } from "./styles.js";

const IMAGE_TYPES = "image/png,image/jpeg,image/gif,image/webp,image/tiff,.heic";

ICONS.image = "M5 3h14a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM7 9a2 2 0 1 0 4 0 2 2 0 0 0-4 0m14 6-3.086-3.086a2 2 0 0 0-2.828 0L6 21";
ICONS.clip = "m16 6-8.4 8.6a2 2 0 0 0 2.8 2.8l8.4-8.6a4 4 0 1 0-5.6-5.6l-8.4 8.5a6 6 0 1 0 8.5 8.5l8.4-8.5";
ICONS.wrench = "M14.7 6.3a1 1 0 0 0 0 1.4l1.6 1.6a1 1 0 0 0 1.4 0l3.77-3.77a6 6 0 0 1-7.94 7.94l-6.91 6.91a2.12 2.12 0 0 1-3-3l6.91-6.91a6 6 0 0 1 7.94-7.94z";

addStyles(`
.shortcuts { display: flex; flex-wrap: wrap; align-items: center; gap: 6px; }
.shortcuts button { display: flex; align-items: center; gap: 6px; padding: 3px 12px 3px 10px; font-size: 13px; border-radius: 16px; }
.shortcuts svg { color: var(--link); }
.shortcuts [aria-disabled=true] { opacity: .55; cursor: default; }
`);

export function addAttachButton(chat) {
  const { composer, host, session } = chat;
  const [iconName, label, accept] = session.opening.takesFiles ? ["clip", t("Attach a file"), `${IMAGE_TYPES},.pdf,.docx,.xlsx,.xls,.ods,.html,.htm,.eml,.txt,.md`] : ["image", t("Attach an image"), IMAGE_TYPES];
  function addFiles([...files]) {
    const previous = composer.attachments;
    composer.attachments = import("./extras/attachments.js").then(({ attachFiles }) => attachFiles(chat, files), (error) => (chat.showError(error), previous));
  }
  const chooseFiles = () => element("input", { type: "file", multiple: true, accept, onchange: ({ target }) => addFiles(target.files) }).click();
  composer.buttons.prepend(iconButton(iconName, label, chooseFiles));
  for (const type of ["paste", "drop", "dragover"]) {
    host.addEventListener(type, (event) => {
      const { files, types } = event.clipboardData ?? event.dataTransfer;
      if (!types.includes("Files")) return;
      if (type !== "paste" || !types.includes("text/plain")) event.preventDefault(); // text that comes with a picture is pasted too
      if (type !== "dragover") addFiles(files);
    }, { signal: chat.signal });
  }
}

export function addToolButton(chat) {
  const opener = iconButton("wrench", t("Tools"), async () => (await import("./extras/tool-menu.js")).toggleToolMenu(opener, chat));
  chat.composer.buttons.append(setProps(opener, { ariaExpanded: "false" }));
}

export function addFillButton(chat) {
  addShortcut(chat, "sparkles", t("Fill from document"), () => chat.host.fill());
}

/** Adds a button above the composer. It is disabled while an answer is being written. */
export function addShortcut(chat, iconName, label, onClick, isReady = () => true) {
  const { session, composer } = chat;
  const row = composer.element.querySelector(".shortcuts") ?? composer.element.insertAdjacentElement("afterbegin", element("div", { className: "shortcuts" }));
  const shortcutButton = button("", () => shortcutButton.ariaDisabled === "true" || onClick());
  const update = () => (shortcutButton.ariaDisabled = session.isRunning || session.isSending || !isReady());
  shortcutButton.append(icon(iconName), element("span", { content: label }));
  session.addEventListener("change", update);
  update();
  row.append(shortcutButton);
  return shortcutButton;
}
