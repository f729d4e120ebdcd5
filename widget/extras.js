// What is loaded only when a chat or a message needs it. Such a module takes `t` from extras/text.js.

/**
 * The parts under a message's text, in their order. `needs(message, isLast)` gives the data that a part shows, or
 * something falsy. Whenever that changes, the module's `draw(box, message, chat)` is called, always with the same box.
 */
export const PARTS = [
  { needs: ({ attachments }) => attachments.length, load: () => import("./extras/attachments.js") },
  { needs: ({ tools, state }) => tools.length && [tools, state], load: () => import("./extras/tools.js") },
  { needs: ({ sources, state }) => state !== "running" && sources.length, load: () => import("./extras/sources.js") },
  { needs: ({ proposals }) => proposals.length && proposals.map(({ state }) => state), load: () => import("./extras/proposals.js") },
  {
    needs: ({ notices, state, text }, isLast) => (notices.length || !/running|complete/.test(state)) && [notices, state, !text, isLast],
    load: () => import("./extras/remarks.js"),
  },
  {
    needs: ({ role, state, text, feedback }, isLast) => role === "assistant" && state !== "running" && text && [feedback, isLast],
    load: () => import("./extras/actions.js"),
  },
];

const fromButtons = (name) => async () => ({ mount: (await import("./buttons.js"))[name] });

/** Additions to the window. If `needs(opening, host)`, the module's `mount(chat)` is called once. */
export const FITTINGS = [
  { needs: ({ takesImages }) => takesImages, load: fromButtons("attachButton") },
  { needs: ({ hasTools }) => hasTools, load: fromButtons("toolButton") },
  { needs: ({ avatarUrl }) => avatarUrl, load: () => import("./extras/avatar.js") },
  { needs: (_opening, host) => host.hasAttribute("agent"), load: () => import("./extras/meter.js") },
  { needs: ({ canFill }) => canFill, load: fromButtons("fillButton") },
  { needs: (_opening, host) => host.getAttribute("version") === "draft", load: () => import("./extras/save-check.js") },
  { needs: (_opening, host) => host.hasAttribute("properties"), load: () => import("./extras/properties.js") },
];
