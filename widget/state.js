// A conversation as the events so far make it.

export const emptyState = () => ({ sequence: 0, run: null, messages: [] });

/** Changes `state`. Gives false for an event that does not follow from it. */
export function apply(state, event) {
  if (event.type !== "snapshot" && event.baseSequence !== state.sequence) return false;
  const message = state.messages.findLast(({ id }) => id === (event.messageId ?? event.message?.id));
  switch (event.type) {
    case "snapshot":
      Object.assign(state, { run: event.run, messages: event.messages });
      break;
    case "message":
      if (message) Object.assign(message, event.message);
      else state.messages.push(event.message);
      break;
    case "append":
      message[event.part] += event.text;
      break;
    case "notice":
      message.notices.push({ code: event.code, detail: event.detail });
      break;
    case "run":
      state.run = { id: event.run, state: event.state, error: event.error };
      if (event.state !== "running") state.messages.at(-1).state = event.state;
      break;
  }
  state.sequence = event.sequence;
  return true;
}
