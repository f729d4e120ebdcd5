// Fill from document: one request for all that the Copilot may fill.

import { shortcut } from "./shortcuts.js";
import { t } from "./text.js";

const ASKED = t("Fill in the form from the document");

export function mount(chat) {
  shortcut(chat, "sparkles", t("Fill from document"), () => chat.session.isSending || chat.send({ text: String(ASKED), fill: true }));
}
