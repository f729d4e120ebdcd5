// The button of the tool menu, which is loaded when it is first pressed.

import { assign, iconButton, ICONS } from "../dom.js";
import { t } from "./text.js";

ICONS.wrench =
  "M14.7 6.3a1 1 0 0 0 0 1.4l1.6 1.6a1 1 0 0 0 1.4 0l3.77-3.77a6 6 0 0 1-7.94 7.94l-6.91 6.91a2.12 2.12 0 0 1-3-3l6.91-6.91a6 6 0 0 1 7.94-7.94z";

export function mount(chat) {
  const opener = iconButton("wrench", t("Tools"), async () => (await import("./tool-menu.js")).toggle(opener, chat));
  chat.composer.buttons.append(assign(opener, { ariaExpanded: "false" }));
}
