// Lists the modules that load only when a chat or a message needs them. They import `t` from extras/i18n.js.

/**
 * The parts under a message's text, in order. `needs(message, isLast)` returns the data that a part shows, or
 * something falsy. Whenever that changes, the module's `render(box, message, chat)` is called, always with the same box.
 */
export const MESSAGE_EXTRAS = [
  { needs: ({ attachments }) => attachments.length, load: () => import("./extras/attachments.js") },
  { needs: ({ tools, state }) => tools.length && [tools, state], load: () => import("./extras/tool-calls.js") },
  { needs: ({ sources, unsupported, state }) => state !== "running" && (sources.length || unsupported?.length), load: () => import("./extras/sources.js") },
  { needs: ({ proposals }) => proposals.length && proposals.map(({ state }) => state), load: () => import("./extras/proposals.js") },
  {
    needs: ({ notices, state, text }, isLast) => (notices.length || !/running|complete/.test(state)) && [notices, state, !text, isLast],
    load: () => import("./extras/errors.js"),
  },
  {
    needs: ({ role, state, text, feedback }, isLast) => role === "assistant" && state !== "running" && text && [feedback, isLast],
    load: () => import("./extras/answer-actions.js"),
  },
];

const fromButtons = (name) => async () => ({ mount: (await import("./composer-buttons.js"))[name] });

/** Additions to the window. If `needs(opening, host)`, the module's `mount(chat)` is called once. */
export const WINDOW_EXTRAS = [
  { needs: ({ takesImages }) => takesImages, load: fromButtons("addAttachButton") },
  { needs: ({ hasTools }) => hasTools, load: fromButtons("addToolButton") },
  { needs: ({ brand }) => brand, load: () => import("./extras/brand.js") },
  { needs: ({ avatarUrl }) => avatarUrl, load: () => import("./extras/avatar.js") },
  { needs: (_opening, host) => host.hasAttribute("agent"), load: () => import("./extras/context-meter.js") },
  { needs: ({ canFill }) => canFill, load: fromButtons("addFillButton") },
  { needs: (_opening, host) => host.getAttribute("version") === "draft", load: () => import("./extras/save-check.js") },
  { needs: (_opening, host) => host.hasAttribute("designs"), load: () => import("./extras/designing.js") },
  { needs: (_opening, host) => host.hasAttribute("properties"), load: () => import("./extras/properties.js") },
];
