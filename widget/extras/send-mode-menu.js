// The menu that chooses whether Enter sends the message or starts a new line.

import { element } from "../dom.js";
import { t } from "./i18n.js";
import { menuOption, toggleMenu } from "./menu.js";

const MODES = {
  off: [t("Always off"), t("Enter sends.")],
  multiline: [t("Multiline only"), t("Enter sends, until the text has a second line.")],
  on: [t("Always on"), t("Enter starts a new line.")],
};

export function toggleSendModeMenu(opener, chat) {
  const { session } = chat;
  const { chosenSendMode, defaultSendMode } = session.preferences;
  function modeOption(sendMode, label, help) {
    const onchange = () =>
      chat.attempt(async () => {
        session.preferences = await session.client.json("PATCH", "preferences", { sendMode });
        session.notifyOtherViews();
        chat.render();
      });
    return menuOption(element("input", { type: "radio", name: "send-mode", checked: sendMode === chosenSendMode, onchange }), label, help);
  }
  toggleMenu(opener, t("Send with Ctrl+Enter"))?.append(
    modeOption(null, t("Default (%(mode)s)", { mode: MODES[defaultSendMode][0] })),
    ...Object.entries(MODES).map(([mode, texts]) => modeOption(mode, ...texts)),
  );
}
