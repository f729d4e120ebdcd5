// The designer's entry script: sets up its live form, and each behaviour on it.

import "../document-viewer.js";
import "../form-errors.js";
import "../local-time.js";
import "../logo-field.js";
import "../popups.js";
import "../published-form/image.js";
import { LiveForm } from "../live-form.js";
import { setUpUploads } from "../upload.js";
import { setUpChatColours } from "./chat-colours.js";
import { setUpCopilot } from "./copilot.js";
import { setUpDragAndDrop } from "./drag-and-drop.js";
import { setUpEmbedDialog } from "./embed-dialog.js";
import { setUpExpressionPicker } from "./expression-picker.js";
import { setUpFocus } from "./focus.js";
import { setUpKeptTools } from "./kept-tools.js";
import { setUpOptionalTexts } from "./optional-texts.js";
import { setUpSampleValues } from "./sample-values.js";
import { setUpSaveState } from "./save-state.js";
import { setUpShortcuts } from "./shortcuts.js";
import { setUpToolDialog } from "./tool-dialog.js";
import { setUpUnsavedEdits } from "./unsaved-edits.js";

const liveForm = new LiveForm(document.getElementById("live"));

setUpUnsavedEdits(liveForm);
setUpSaveState(liveForm);
setUpToolDialog(liveForm);
setUpDragAndDrop(liveForm);
setUpEmbedDialog(liveForm);
setUpShortcuts(liveForm);
setUpExpressionPicker(liveForm);
setUpSampleValues(liveForm);
setUpChatColours(liveForm);
setUpOptionalTexts(liveForm);
setUpKeptTools(liveForm);
setUpFocus(liveForm);
setUpUploads(liveForm);
setUpCopilot(liveForm);
document.addEventListener("language", () => liveForm.send());

// The inspector is waiting for a document's text, or checks are running. A redraw would trim a space that was just typed.
const isBusy = () => document.querySelector(".sortable-chosen") || /\s$/.test(document.activeElement.value);
setInterval(() => liveForm.isIdle && liveForm.form.querySelector("[data-refresh]") && !isBusy() && liveForm.send(), 1500);

// These commands change the paths that the panel's fields are named by, so text typed meanwhile would have no home.
liveForm.addEventListener("sending", ({ detail: body }) => {
  const panel = document.getElementById("panel");
  if (panel && body.has("do") && !panel.contains(document.activeElement)) panel.inert = true;
});

// A button that was pressed while its control's new name was on its way still holds the old one.
let selectedBefore;
liveForm.addEventListener("sending", ({ detail: body }) => {
  const wasRenamed = body.get("selected") && !document.getElementById(`select-${selectedBefore}`);
  if (wasRenamed && body.get("name") === selectedBefore) body.set("name", body.get("selected"));
  selectedBefore = body.get("selected");
});

liveForm.addEventListener("failed", () => document.getElementById("panel")?.removeAttribute("inert"));

liveForm.form.addEventListener("input", ({ target }) => {
  if (target.id !== "palette-search") return;
  for (const item of liveForm.form.querySelectorAll("[data-kind]")) {
    item.hidden = !`${item.textContent} ${item.dataset.keywords ?? ""}`.toLowerCase().includes(target.value.trim().toLowerCase());
  }
  for (const group of liveForm.form.querySelectorAll("details.palette__group")) group.open = Boolean(target.value.trim());
});

// The address holds the tab and the selection, so that a reload comes back to them.
let lastSelected;
liveForm.addEventListener("rendered", () => {
  const state = (name) => document.getElementById(`state-${name}`).value;
  const params = ["tab", "selected", "panel", "inspector", "inspected", "version", "check"].map((name) => [name, state(name)]).filter(([, value]) => value);
  if (state("side") === "copilot") params.push(["side", "copilot"]);
  history.replaceState(null, "", `?${new URLSearchParams(params)}`);
  if (lastSelected !== state("selected")) document.getElementById(`select-${state("selected")}`)?.scrollIntoView({ block: "nearest" });
  lastSelected = state("selected");
});
