// Builds a conversation's state from its events.

export const emptyState = () => ({ sequence: 0, run: null, messages: [] });

/** Updates `state` in place. Returns false if the event is out of order. */
export function applyEvent(state, { type, run, sequence, baseSequence, messageId, ...change }) {
  if (type !== "snapshot" && baseSequence !== state.sequence) return false;
  const message = state.messages.findLast(({ id }) => id === messageId);
  switch (type) {
    case "snapshot":
      Object.assign(state, { run, messages: change.messages });
      break;
    case "message":
      upsert(state.messages, change.message, "id");
      break;
    case "append":
      message[change.part] += change.text;
      break;
    case "tool":
      upsert(message.tools, change, "callId");
      break;
    case "notice":
      message.notices.push(change);
      break;
    case "proposal":
      message.proposals.push(...change.values);
      break;
    case "sources":
      Object.assign(message, change);
      break;
    case "outputs":
      Object.assign(message, { outputs: change.values, targets: change.targets });
      break;
    case "run":
      state.run = { id: run, ...change };
      if (change.state !== "running") state.messages.at(-1).state = change.state;
  }
  state.sequence = sequence;
  return true;
}

function upsert(list, item, key) {
  const index = list.findIndex((each) => each[key] === item[key]);
  list[index < 0 ? list.length : index] = item;
}
