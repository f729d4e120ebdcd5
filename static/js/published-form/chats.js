// Connects the page's chats to its form: they read its values, and their events trigger its actions.

export function setUpChats(liveForm) {
  const findChats = () => liveForm.form.querySelectorAll("formside-chat");
  let values; // the latest that the server has sent

  async function readValues() {
    await liveForm.flush();
    const isCurrent = liveForm.isIdle && liveForm.effects.values; // a keystroke's reply leaves them out
    const problem = !isCurrent && (await liveForm.send({ values_wanted: true }));
    if (problem) throw toChatError(problem); // or the chat would answer about other values than the page shows
    const conversations = Object.fromEntries([...findChats()].filter((chat) => chat.conversation).map(nameAndId));
    return { ...JSON.parse(values, keepLongNumbers), conversations };
  }

  async function syncChats() {
    values = liveForm.effects.values ?? values;
    const commands = JSON.parse(liveForm.effects.commands);
    if (!findChats().length) return;
    for (const chat of findChats()) chat.values = readValues;
    await import("/widget/formside-chat.js");
    for (const { do: verb, chat: name, text } of commands) {
      const chat = document.getElementById(`field-${name}`);
      await (verb === "send" ? chat?.send(text) : chat?.reset());
    }
  }

  for (const type of ["prompt", "response", "reset"]) {
    liveForm.form.addEventListener(`formside-${type}`, ({ target }) => liveForm.send({ do: type, control: target.getAttribute("control") }));
  }
  liveForm.addEventListener("sending", ({ detail: body }) => {
    for (const [name, id] of [...findChats()].map(nameAndId)) if (id) body.append(`conversations.${name}`, id);
  });
  liveForm.addEventListener("rendered", syncChats);
  syncChats();
}

export const toChatError = ({ detail, code = "unreachable" }) => Object.assign(new Error(detail), { code });

const nameAndId = (chat) => [chat.getAttribute("control"), chat.conversation];

/** A JSON reviver that keeps numbers as written, since JavaScript would round a long one. */
export const keepLongNumbers = (_key, value, context) => (typeof value === "number" && context ? JSON.rawJSON(context.source) : value);
