// Fill from document: one request for all that the Copilot may fill.

import { t } from "./text.js";
import { shortcut } from "./shortcuts.js";

export function mount(chat) {
  shortcut(chat, "sparkles", t("Fill from document"), () => chat.session.isSending || chat.send({ text: `${t("Fill in the form from the document")}`, fill: true }));
}
