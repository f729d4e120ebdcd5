// The published form's entry script: sets up its live form, and tells the server which fields the user has left.

import { LiveForm } from "../live-form.js";
import { setUpUploads } from "../upload.js";
import { setUpChats } from "./chats.js";
import { setUpProposals } from "./proposals.js";
import { setUpSignatures } from "./signature.js";

const liveForm = new LiveForm(document.getElementById("live"));
const touched = new Set(); // fields that the user is done with, whose errors may now show

function markTouched({ target }) {
  if (!target.name) return;
  touched.add(target.name);
  liveForm.markEdited(target);
}

// A date raises a change at each digit of its year, and none while it is half typed.
liveForm.form.addEventListener("change", (event) => event.target.type !== "date" && markTouched(event));
liveForm.form.addEventListener("focusout", (event) => {
  const { type, value, validity } = event.target;
  if (type === "date" && (value || validity.badInput)) markTouched(event);
});

liveForm.addEventListener("sending", ({ detail: body }) => {
  for (const name of touched) body.append("left", name);
  touched.clear();
});

liveForm.form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input[name]")) return;
  event.preventDefault();
  liveForm.form.querySelector("[data-default]")?.click();
});

document.addEventListener("language", () => liveForm.send({ do: "language" }));

setUpUploads(liveForm);
setUpSignatures(liveForm);
setUpChats(liveForm);
setUpProposals(liveForm);
