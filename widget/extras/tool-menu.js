// The menu that chooses which tools the chat may use. The server stores the choice with the conversation.

import { element } from "../dom.js";
import { t } from "./i18n.js";
import { menuOption, toggleMenu } from "./menu.js";

const notice = (content) => element("p", { className: "notice", content });

export async function toggleToolMenu(opener, chat) {
  const box = toggleMenu(opener, t("Tools"));
  if (!box) return;
  const { session } = chat;
  box.append(notice(t("Please wait")));
  const isLoaded = await chat.attempt(async () => {
    await session.pendingSaves;
    const { items, selection } = await session.client.json("GET", `${session.path}/tools`);
    box.replaceChildren(...(items.length ? renderOptions(items, selection, chat) : [notice(t("No tools are available to you in this chat."))]));
  }, null);
  if (!isLoaded && box.isConnected) opener.click();
}

function* renderOptions(items, selection, chat) {
  const { session } = chat;
  const checkboxes = items.map(({ name }) => element("input", { type: "checkbox", value: name, checked: selection === "all" || selection.includes(name), onchange: save }));
  const all = element("input", { type: "checkbox" });
  all.onchange = () => {
    for (const box of checkboxes) box.checked = all.checked;
    save();
  };

  function readSelection() {
    const names = checkboxes.filter((box) => box.checked).map((box) => box.value);
    all.checked = names.length === checkboxes.length;
    all.indeterminate = names.length > 0 && !all.checked;
    return all.checked ? "all" : names;
  }

  function save() {
    const body = { selection: readSelection() };
    session.pendingSaves = session.pendingSaves.then(() => chat.attempt(() => session.client.request("PUT", `${session.path}/tools`, body)));
  }

  readSelection();
  yield menuOption(all, t("All tools"), t("A change applies from the next answer."));
  for (const [index, { name, title, description, server, serverTitle }] of items.entries()) {
    if (server !== items[index - 1]?.server) yield element("h4", {}, serverTitle);
    yield menuOption(checkboxes[index], title || name, description);
  }
}
