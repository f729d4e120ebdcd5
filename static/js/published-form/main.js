// The published form's entry script: sets up its live form, which the scripts of single kinds of control import.

import { LiveForm } from "../live-form.js";
import { findIn } from "../morph.js";
import { setUpChats } from "./chats.js";
import { setUpConnection } from "./connection.js";
import { setUpFilling } from "./filling.js";
import { setUpFoldedChats } from "./folded-chats.js";
import { setUpLeftFields } from "./left-fields.js";
import { setUpProposals } from "./proposals.js";
import { setUpReceipt } from "./receipt.js";
import { setUpSeenValues } from "./seen-values.js";
import { setUpSteps } from "./steps.js";
import { setUpFormUploads } from "./uploads.js";

export const liveForm = new LiveForm(document.getElementById("live"));

// Enter accepts a field's suggestion. Where it does that, one press too many must not submit the form.
liveForm.form.addEventListener("keydown", (event) => {
  const { key, isComposing, target } = event;
  if (key !== "Enter" || isComposing || !target.matches("input[name], select[name]")) return;
  const suggestion = target.closest(".field")?.querySelector(":scope > .suggestion");
  const accept = suggestion?.checkVisibility() && (suggestion.closest(".repeat__row") ?? suggestion).querySelector("[data-accept]");
  if (!accept && target.matches("select")) return;
  event.preventDefault();
  const finish = liveForm.form.querySelector("[data-default]");
  if (accept) accept.click();
  else if (liveForm.form.querySelector("#review [id^=found-]")) finish?.focus();
  else finish?.click();
});

// Nothing more is saved until the user has shortened their text, so this stays in view for longer than a toast.
const unsaved = document.getElementById("unsaved");
liveForm.addEventListener("failed", (event) => {
  if (event.detail.code !== "draft_too_large") return;
  event.preventDefault();
  unsaved.textContent = event.detail.detail;
  unsaved.hidden = false;
});
liveForm.addEventListener("rendered", () => (unsaved.hidden = true));

document.addEventListener("language", () => {
  liveForm.send({ do: "language", lang: document.querySelector("[data-form-language]")?.value ?? "" });
  for (const chat of liveForm.form.querySelectorAll("formside-chat[lang]")) chat.lang = document.documentElement.lang;
});

// The script for reviewing the Copilot's work loads with its first file or suggestion.
function loadReview(parts) {
  if (findIn(parts, "document-pane, .suggestion").length) import("./review.js").then(({ setUpReview }) => setUpReview(liveForm));
  else liveForm.addEventListener("rendered", ({ detail }) => loadReview(detail), { once: true });
}

setUpSeenValues(liveForm);
setUpConnection(liveForm);
setUpReceipt(liveForm);
setUpLeftFields(liveForm);
setUpSteps(liveForm);
setUpFormUploads(liveForm);
setUpFoldedChats(liveForm);
setUpChats(liveForm);
setUpProposals(liveForm);
setUpFilling(liveForm);
loadReview([liveForm.form]);
