// In a designer's preview: keeps this conversation as a check of the form.

import { element, ICONS } from "../dom.js";
import { t } from "./text.js";
import { shortcut } from "../buttons.js";

ICONS.checks = "m3 17 2 2 4-4M3 7l2 2 4-4M13 6h8M13 12h8M13 18h8";

export function mount(chat) {
  const { session, host } = chat;
  const outcome = element("span", { className: "notice", role: "status" });
  let saved; // the run that was saved last

  async function save() {
    saved = session.state.run.id;
    session.dispatchEvent(new Event("change"));
    const isSaved = await chat.attempt(async () => {
      const { position } = await session.client.json("POST", `${session.path}/checks`, { values: await session.values() });
      const href = new URL(`../../design/${host.getAttribute("form")}?tab=checks&check=${position}`, import.meta.url);
      outcome.replaceChildren(element("a", { href, says: t("Saved. Open the check") }));
    }, null);
    if (!isSaved) saved = null;
    session.dispatchEvent(new Event("change"));
  }

  const isReady = () => session.state.run?.state === "complete" && session.state.run.id !== saved;
  shortcut(chat, "checks", t("Save as check"), save, isReady).parentNode.append(outcome);
  session.addEventListener("prompt", () => outcome.replaceChildren());
}
