// Joins the page's chats to its form: they get its values, and raise the events that actions run on.

export function connectChats(live) {
  const chats = () => live.form.querySelectorAll("formside-chat");

  async function values() {
    await live.settled();
    const conversations = Object.fromEntries([...chats()].filter((chat) => chat.conversation).map(nameAndId));
    return { ...JSON.parse(live.effects.values, keepDigits), conversations };
  }

  async function update() {
    const commands = JSON.parse(live.effects.commands);
    if (!chats().length) return;
    for (const chat of chats()) chat.values = values;
    await import("/widget/formside-chat.js");
    for (const { do: verb, chat: name, text } of commands) {
      const chat = document.getElementById(`field-${name}`);
      await (verb === "send" ? chat?.send(text) : chat?.reset());
    }
  }

  for (const type of ["prompt", "response", "reset"]) {
    live.form.addEventListener(`formside-${type}`, ({ target }) => live.send({ do: type, control: target.getAttribute("control") }));
  }
  live.addEventListener("sending", ({ detail: body }) => {
    for (const [name, id] of [...chats()].map(nameAndId)) if (id) body.append(`conversations.${name}`, id);
  });
  live.addEventListener("drawn", update);
  update();
}

const nameAndId = (chat) => [chat.getAttribute("control"), chat.conversation];

// A JavaScript number would round a long one.
const keepDigits = (_key, value, context) => (typeof value === "number" && context ? JSON.rawJSON(context.source) : value);
