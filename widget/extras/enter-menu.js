// The user's choice of what Enter does.

import { element } from "../dom.js";
import { option, toggleMenu } from "./menu.js";
import { t } from "./text.js";

const MODES = {
  off: [t("Always off"), t("Enter sends.")],
  multiline: [t("Multiline only"), t("Enter sends, until the text has a second line.")],
  on: [t("Always on"), t("Enter starts a new line.")],
};

export function toggle(opener, chat) {
  const { session } = chat;
  const { chosenSendMode, defaultSendMode } = session.preferences;
  function choice(sendMode, label, help) {
    const onchange = () =>
      chat.attempt(async () => {
        session.preferences = await session.client.json("PATCH", "preferences", { sendMode });
        session.tellOthers();
        chat.draw();
      });
    return option(element("input", { type: "radio", name: "send-mode", checked: sendMode === chosenSendMode, onchange }), label, help);
  }
  toggleMenu(opener, t("Send with Ctrl+Enter"))?.append(
    choice(null, t("Default (%(mode)s)", { mode: MODES[defaultSendMode][0] })),
    ...Object.entries(MODES).map(([mode, texts]) => choice(mode, ...texts)),
  );
}
