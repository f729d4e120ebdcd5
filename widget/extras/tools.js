// An answer's tool calls: their progress, the permission prompt, and the files that they gave.

import { button, element, icon, ICONS } from "../dom.js";
import { addStyles } from "../styles.js";
import { file } from "./files.js";
import { t } from "./text.js";

ICONS.key = "M2.6 17.4a2 2 0 0 0-.6 1.4V21a1 1 0 0 0 1 1h3a1 1 0 0 0 1-1v-1a1 1 0 0 1 1-1h1a1 1 0 0 0 1-1v-1a1 1 0 0 1 1-1h.2a2 2 0 0 0 1.4-.6l.8-.8a6.5 6.5 0 1 0-4-4zM16.5 7.5h.01";
ICONS.spinner = "M21 12a9 9 0 1 1-6.2-8.6";

addStyles(`
.tool:empty { display: none; }
.part:has(> .tool):not(:has(> :not(:empty))) { display: none; }
.tool { display: grid; grid-template-columns: minmax(0, 1fr); gap: 8px; }
.tool > .notice { display: flex; align-items: center; gap: 6px; }
.tool > .failed { color: var(--bad); }
.tool > :is(.preparing, .running) svg { animation: spin 1s linear infinite; }
@keyframes spin { to { rotate: 1turn; } }
.approval { display: grid; grid-template-columns: minmax(0, 1fr); gap: 8px; padding: 12px; font-size: 14px; background: light-dark(#fffaf0, #2e2718); border: 1px solid light-dark(#ecc87d, #7d6428); border-radius: 12px; }
.approval h3 { display: flex; align-items: center; gap: 8px; }
.approval pre { max-height: 200px; white-space: pre-wrap; background: var(--surface); border: 1px solid var(--border); }
.approval .row { gap: 6px; }
.approval button { padding-inline: 9px; font-size: 13px; }
`);

const PROGRESS = {
  preparing: (tool) => t("Preparing %(tool)s…", { tool }),
  running: (tool) => t("Running %(tool)s…", { tool }),
};
const OUTCOMES = {
  failed: (tool) => t("%(tool)s failed.", { tool }),
  denied: (tool) => t("%(tool)s was not allowed to run.", { tool }),
};

const strong = (text) => element("strong", {}, text);

export function draw(box, message, chat) {
  message.tools.forEach((call, index) => {
    const view = box.children[index] ?? box.appendChild(element("div", { className: "tool" }));
    const mark = JSON.stringify(call);
    if (view.mark === mark) return;
    view.mark = mark;
    if (view.matches(":focus-within")) chat.composer.focus();
    view.replaceChildren(...status(call, chat), ...(call.attachments ?? []).map((each) => file(chat, each)));
  });
}

function* status(call, chat) {
  if (call.state === "awaitingApproval") return yield approval(call, chat);
  const progress = chat.session.opening.showToolProgress && PROGRESS[call.state];
  const phrase = progress || OUTCOMES[call.state];
  if (phrase) yield element("p", { className: `notice ${call.state}` }, icon(progress ? "spinner" : "close"), phrase(strong(call.name)));
}

function approval({ callId, name, server, serverTitle, argumentsText = "{}" }, chat) {
  const { session } = chat;
  const title = t("Tool Permission Required");
  const names = { tool: strong(name), server: strong(serverTitle ?? server) };
  const hasArguments = argumentsText !== "{}";
  const says = hasArguments ? t("Run %(tool)s on %(server)s with these arguments?", names) : t("Run %(tool)s on %(server)s?", names);
  const decide = (decision) => () =>
    chat.attempt(() =>
      session.client.request("POST", `${session.path}/approvals/${callId}`, { decision }).catch((problem) => {
        if (problem.code !== "approval_closed") throw problem; // else its event is on the way
      }),
    );
  const card = element(
    "div",
    { className: "approval", role: "group", ariaLabel: title },
    element("h3", {}, icon("key"), title),
    element("p", { says }),
    hasArguments ? element("pre", { tabIndex: 0 }, revealed(argumentsText)) : "",
    element(
      "div",
      { className: "row" },
      button(t("Allow once"), decide("once"), "filled"),
      button(t("Allow for this conversation"), decide("conversation")),
      button(t("Deny"), decide("deny")),
    ),
  );
  chat.announce(t("%(tool)s needs your permission.", { tool: name }));
  return card;
}

/** The server's own text, since parsing it would round long numbers. Characters that hide or reorder text are escaped. */
function revealed(json) {
  const escaped = (unit) => `\\u${unit.charCodeAt().toString(16).padStart(4, "0")}`;
  return json.replace(/\p{Cf}/gu, (hidden) => hidden.split("").map(escaped).join(""));
}
