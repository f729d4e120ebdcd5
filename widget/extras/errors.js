// Shows errors and notices. Their text is chosen by code, so that stored ones follow the current language too.

import { button, element } from "../dom.js";
import { addStyles } from "../styles.js";
import { language, t } from "./i18n.js";

addStyles(`.error small { display: block; font-size: 12px; color: var(--text); }`);

const UNAVAILABLE = t("This chat is not available.");
const SIGNED_OUT = t("Your session has ended. Reload the page to go on.");
const MISCONFIGURED = t("The Copilot is not set up correctly. Tell whoever runs this site.");
const FAILED = t("The AI service did not finish the answer.");

const ERRORS = {
  unauthenticated: SIGNED_OUT,
  no_token: SIGNED_OUT,
  origin_refused: t("This chat is not available on this site."),
  cross_site: t("This chat is not available on this site."),
  forbidden: t("You do not have permission to use this chat."),
  not_found: UNAVAILABLE,
  form_unpublished: UNAVAILABLE,
  form_withdrawn: t("This form has been withdrawn."),
  version_replaced: t("This form has a newer version. Start a new chat."),
  conversation_not_found: t("This conversation has been cleared."),
  audit_started: t("This conversation is now being audited. Your message has not been sent yet."),
  run_active: t("An answer is still being written. Wait for it, or stop it."),
  agent_not_found: UNAVAILABLE,
  agent_disabled: UNAVAILABLE,
  collection_not_found: t("There is no such collection, or you may not read it."),
  no_document: t("Add the document first."),
  nothing_to_fill: t("There is nothing that this chat may fill in."),
  fill_unreadable: t("The model’s answer could not be read as values. Try again."),
  case_not_found: t("There is no such case, or you may not read it."),
  document_not_found: t("There is no such document, or it is not yours."),
  document_empty: t("No text was found in the document. Upload a clearer scan."),
  budget_exhausted: t("Today’s budget for chats is used up. Try again after midnight UTC."),
  internal: t("Something went wrong on the server. Try again."),
  interrupted: t("The server stopped while it was answering. Try again."),
  content_filter: t("The provider’s content filter blocked this. Try other words."),
  provider_busy: t("The provider is busy, or its quota is used up. Try again later."),
  provider_key_refused: MISCONFIGURED,
  provider_not_found: MISCONFIGURED,
  provider_needs_responses: MISCONFIGURED,
  private_address: MISCONFIGURED,
  proxy_failed: MISCONFIGURED,
  certificate_untrusted: MISCONFIGURED,
  provider_refused: FAILED,
  provider_failed: FAILED,
  provider_unreachable: FAILED,
  provider_timeout: FAILED,
  provider_protocol: FAILED,
  provider_cut_off: FAILED,
  model_failed: FAILED,
};

const NOTICES = {
  length: t("The answer was cut short at the length limit."),
  content_filter: t("The provider’s content filter cut the answer short."),
  empty_answer: t("The model gave an empty answer."),
  history_dropped: t("The oldest messages were left out, to fit the model’s memory."),
  step_limit: t("The answer was stopped, since it called tools too many times."),
  document_empty: ERRORS.document_empty,
  no_passages: t("Nothing in the knowledge base matches this question."),
  first_page_only: t("Only page 1 of the document was sent, as an image."),
  no_case: t("No case was sent with this question."),
  fallback: t("The usual model did not answer, so another was asked."),
  seed_ignored: t("The provider takes no seed, so its answers can vary."),
  document_reading: t("Reading the document…"),
};
const PROGRESS_CODES = ["model_preparing", "document_reading"]; // shown only until the next notice, or the answer

/** Returns the text to show for an error. For an unlisted code that is the server's message, already translated. */
export function describeError({ code, message, retryAfter }) {
  if (code !== "rate_limited") return ERRORS[code] ?? message;
  const retryAt = new Date(Date.now() + retryAfter * 1000);
  const time = { toString: () => retryAt.toLocaleTimeString(navigator.language.startsWith(language) ? undefined : language) };
  return t("There have been too many requests. Try again in %(seconds)s s, at %(time)s.", { seconds: retryAfter, time });
}

export function render(box, message, chat) {
  if (box.matches(":focus-within")) chat.composer.focus();
  box.replaceChildren(...renderNotices(message, chat));
}

function* renderNotices(message, chat) {
  const { messages, run } = chat.session.state;
  const notice = (content) => element("p", { className: "notice", content });
  const current = message.state === "running" && !message.text && message.notices.at(-1);
  for (const each of message.notices) {
    if (!PROGRESS_CODES.includes(each.code) || each === current) yield notice(NOTICES[each.code] ?? each.detail);
  }
  if (message.state === "cancelled") yield notice(t("Stopped."));
  if (message.state !== "failed" && message.state !== "interrupted") return;
  if (message.id !== messages.at(-1).id || !run.error) return yield notice(t("This answer failed."));

  const content = ERRORS[run.error.code] ?? t("This answer failed.");
  // A provider's own words are for members. Another site's users cannot act on them, and its developer has the console.
  const isTechnical = [MISCONFIGURED, FAILED].includes(content);
  if (isTechnical) console.error(`Formside: ${run.error.code}: ${run.error.detail}`);
  const isShown = isTechnical ? chat.host.hasAttribute("signed-in") : !ERRORS[run.error.code];
  const cause = isShown ? element("small", {}, run.error.detail) : "";
  const { text, attachments, fill } = messages.at(-2);
  yield element("p", { className: "error", role: "alert" }, element("span", {}, content, cause), button(t("Try again"), () => chat.sendFromButton(text, attachments, fill)));
}
