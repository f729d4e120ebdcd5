// Buttons that show the chat's `prompt` and `conversation` properties, which a form's actions can read.

import { button, element, setProps } from "../dom.js";
import { addStyles } from "../styles.js";
import { t } from "./i18n.js";

addStyles(`
.property { max-height: 140px; white-space: pre-wrap; }
.properties button { padding: 3px 10px; font-size: 13px; }
.properties [aria-pressed=true] { background: var(--shade); border-color: var(--link); }
`);

export function mount(chat) {
  const { session } = chat;
  const output = element("pre", { className: "property", hidden: true, tabIndex: 0 });
  const buttons = Object.entries({ prompt: t("Prompt"), conversation: t("Conversation") }).map(([name, label]) => {
    async function toggle({ currentTarget }) {
      const wasShown = currentTarget.ariaPressed === "true";
      for (const each of buttons) each.ariaPressed = each === currentTarget && !wasShown;
      if (!wasShown) await chat.attempt(async () => setProps(output, { content: (await session.client.json("GET", session.path)).properties[name] || t("Empty") }));
      output.hidden = wasShown;
    }
    return setProps(button(label, toggle), { ariaPressed: "false" });
  });
  chat.composer.element.prepend(output, element("div", { className: "row properties" }, ...buttons));
}
