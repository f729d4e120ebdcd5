// A conversation as the events so far make it.

export const emptyState = () => ({ sequence: 0, run: null, messages: [] });

/** Changes `state`. Gives false for an event that does not follow from it. */
export function apply(state, { type, run, sequence, baseSequence, messageId, ...change }) {
  if (type !== "snapshot" && baseSequence !== state.sequence) return false;
  const message = state.messages.findLast(({ id }) => id === messageId);
  switch (type) {
    case "snapshot":
      Object.assign(state, { run, messages: change.messages });
      break;
    case "message":
      put(state.messages, change.message, "id");
      break;
    case "append":
      message[change.part] += change.text;
      break;
    case "tool":
      put(message.tools, change, "callId");
      break;
    case "notice":
      message.notices.push(change);
      break;
    case "proposal":
      message.proposals.push(...change.values);
      break;
    case "sources":
      message.sources = change.sources;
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

function put(list, item, key) {
  const index = list.findIndex((each) => each[key] === item[key]);
  list[index < 0 ? list.length : index] = item;
}
