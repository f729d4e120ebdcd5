// The published form's entry script: sets up its live form, and tells the server which fields the user has left.

import { LiveForm } from "../live-form.js";
import { setUpChats } from "./chats.js";
import { isDate, setUpDates } from "./dates.js";
import { setUpFilling } from "./filling.js";
import { setUpProposals } from "./proposals.js";
import { setUpReceipt } from "./receipt.js";
import { setUpReview } from "./review.js";
import { setUpSteps } from "./steps.js";
import { setUpFormUploads } from "./uploads.js";

export const liveForm = new LiveForm(document.getElementById("live"));
const touched = new Set(); // fields that the user is done with, whose errors may now show

liveForm.form.addEventListener("change", ({ target }) => {
  if (!target.name || isDate(target)) return; // a date raises a change at each digit of its year
  if (target.closest("[data-parts]")) begun.add(target.closest("[data-parts]"));
  else touched.add(target.name);
  liveForm.markEdited(target);
});

// A grid or a month is unfinished, and not wrong, until the user has gone on from all of it.
const begun = new Set();
for (const type of ["focusin", "click"]) {
  liveForm.form.addEventListener(type, ({ target }) => {
    for (const group of begun) {
      if (group.contains(target)) continue;
      begun.delete(group);
      touched.add(group.dataset.parts);
      liveForm.send();
    }
  });
}

liveForm.addEventListener("sending", ({ detail: body }) => {
  for (const name of touched) body.append("left", name);
  touched.clear();
});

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

document.addEventListener("language", () => liveForm.send({ do: "language" }));

setUpDates(liveForm, (date) => touched.add(date.name));
setUpReceipt(liveForm);
setUpSteps(liveForm);
setUpFormUploads(liveForm);
setUpChats(liveForm);
setUpProposals(liveForm);
setUpFilling(liveForm);
setUpReview(liveForm);
