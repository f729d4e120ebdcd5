// The "Save as check" button in the designer's preview, which saves this conversation as a check of the form.

import { addShortcut } from "../composer-buttons.js";
import { element, ICONS } from "../dom.js";
import { t } from "./i18n.js";

ICONS.checks = "m3 17 2 2 4-4M3 7l2 2 4-4M13 6h8M13 12h8M13 18h8";

export function mount(chat) {
  const { session, host } = chat;
  const status = element("span", { className: "notice", role: "status" });
  let savedRun; // the run that was saved last

  async function save() {
    savedRun = session.state.run.id;
    session.dispatchEvent(new Event("change"));
    const isSaved = await chat.attempt(async () => {
      const { position } = await session.client.json("POST", `${session.path}/checks`, {});
      const href = new URL(`../../design/${host.getAttribute("form")}?tab=checks&check=${position}`, import.meta.url);
      status.replaceChildren(element("a", { href, content: t("Saved. Open the check") }));
    }, null);
    if (!isSaved) savedRun = null;
    session.dispatchEvent(new Event("change"));
  }

  const isReady = () => session.state.run?.state === "complete" && session.state.run.id !== savedRun;
  addShortcut(chat, "checks", t("Save as check"), save, isReady).parentNode.append(status);
  session.addEventListener("prompt", () => status.replaceChildren());
}
