// Shows an answer's tool calls: their progress, the permission prompt, and the files that they returned.

import { button, element, icon, ICONS } from "../dom.js";
import { addStyles } from "../styles.js";
import { fileDownload } from "./files.js";
import { t } from "./i18n.js";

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
  beforeCall: (tool) => t("%(tool)s was not run.", { tool }),
  duringCall: (tool) => t("%(tool)s gave no result, but it may have run.", { tool }),
};

const strong = (text) => element("strong", {}, text);

export function render(box, message, chat) {
  message.tools.forEach((call, index) => {
    const view = box.children[index] ?? box.appendChild(element("div", { className: "tool" }));
    const json = JSON.stringify(call);
    if (view.renderedJson === json) return;
    view.renderedJson = json;
    if (view.matches(":focus-within")) chat.composer.focus();
    view.replaceChildren(...renderStatus(call, chat), ...(call.attachments ?? []).map((each) => fileDownload(chat, each)));
  });
}

function* renderStatus(call, chat) {
  if (call.state === "awaitingApproval") return yield renderApproval(call, chat);
  const progress = chat.session.opening.showToolProgress && PROGRESS[call.state];
  const outcome = call.stopped ?? call.state;
  const phrase = progress || OUTCOMES[outcome];
  if (phrase) yield element("p", { className: `notice ${outcome}` }, icon(progress ? "spinner" : outcome === "duringCall" ? "help" : "close"), phrase(strong(call.name)));
}

function renderApproval({ callId, name, server, serverTitle, argumentsText = "{}" }, chat) {
  const { session } = chat;
  const title = t("Tool Permission Required");
  const names = { tool: strong(name), server: strong(serverTitle ?? server) };
  const hasArguments = argumentsText !== "{}";
  const content = hasArguments ? t("Run %(tool)s on %(server)s with these arguments?", names) : t("Run %(tool)s on %(server)s?", names);
  const decide = (decision) => () =>
    chat.attempt(() =>
      session.client.request("POST", `${session.path}/approvals/${callId}`, { decision }).catch((error) => {
        if (error.code !== "approval_closed") throw error; // if it is closed, an event will update the card
      }),
    );
  const card = element(
    "div",
    { className: "approval", role: "group", ariaLabel: title },
    element("h3", {}, icon("key"), title),
    element("p", { content }),
    hasArguments ? element("pre", { tabIndex: 0 }, escapeInvisible(argumentsText)) : "",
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

/** Escapes the characters that hide or reorder text. The JSON is not parsed, since that would round long numbers. */
function escapeInvisible(json) {
  const escapeUnit = (unit) => `\\u${unit.charCodeAt().toString(16).padStart(4, "0")}`;
  return json.replace(/\p{Cf}/gu, (hidden) => hidden.split("").map(escapeUnit).join(""));
}
