// The user's choice of tools: all, some or none. The server keeps it with the conversation.

import { element } from "../dom.js";
import { option, toggleMenu } from "./menu.js";
import { t } from "./text.js";

const notice = (says) => element("p", { className: "notice", says });

export async function toggle(opener, chat) {
  const box = toggleMenu(opener, t("Tools"));
  if (!box) return;
  const { session } = chat;
  box.append(notice(t("Please wait")));
  const isLoaded = await chat.attempt(async () => {
    await session.saving;
    const { items, selection } = await session.client.json("GET", `${session.path}/tools`);
    box.replaceChildren(...(items.length ? choices(items, selection, chat) : [notice(t("No tools are available to you in this chat."))]));
  }, null);
  if (!isLoaded && box.isConnected) opener.click();
}

function* choices(items, selection, chat) {
  const { session } = chat;
  const boxes = items.map(({ name }) => element("input", { type: "checkbox", value: name, checked: selection === "all" || selection.includes(name), onchange: save }));
  const all = element("input", { type: "checkbox" });
  all.onchange = () => {
    for (const box of boxes) box.checked = all.checked;
    save();
  };

  function ticked() {
    const names = boxes.filter((box) => box.checked).map((box) => box.value);
    all.checked = names.length === boxes.length;
    all.indeterminate = names.length > 0 && !all.checked;
    return all.checked ? "all" : names;
  }

  function save() {
    const body = { selection: ticked() };
    session.saving = session.saving.then(() => chat.attempt(() => session.client.request("PUT", `${session.path}/tools`, body)));
  }

  ticked();
  yield option(all, t("All tools"), t("A change applies from the next answer."));
  for (const [index, { name, title, description, server, serverTitle }] of items.entries()) {
    if (server !== items[index - 1]?.server) yield element("h4", {}, serverTitle);
    yield option(boxes[index], title || name, description);
  }
}
