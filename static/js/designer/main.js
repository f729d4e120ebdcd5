import "../documents.js";
import "../refusals.js";
import "../times.js";
import { LiveForm } from "../live-form.js";
import { connectUploads } from "../upload.js";
import { connectDialog } from "./dialog.js";
import { connectDragging } from "./dragging.js";
import { connectEmbedding } from "./embed.js";
import { connectKeys } from "./keys.js";
import { connectPicker } from "./picker.js";
import { connectSamples } from "./samples.js";
import { connectSketches } from "./sketches.js";
import { connectSwitches } from "./switches.js";
import { connectUnsaved } from "./unsaved.js";

const live = new LiveForm(document.getElementById("live"));

connectUnsaved(live);
connectDialog(live);
connectDragging(live);
connectEmbedding(live);
connectKeys(live);
connectPicker(live);
connectSamples(live);
connectSketches(live);
connectSwitches(live);
connectUploads(live);
document.addEventListener("language", () => live.send());

// The inspector is waiting for a document's text, or checks are running. A redraw would trim a space that was just typed.
const isBusy = () => document.querySelector(".sortable-chosen") || /\s$/.test(document.activeElement.value);
setInterval(() => live.isIdle && live.form.querySelector("[data-refresh]") && !isBusy() && live.send(), 1500);

// These commands change the paths that the panel's fields are named by, so text typed meanwhile would have no home.
live.addEventListener("sending", ({ detail: body }) => {
  const panel = document.getElementById("panel");
  if (panel && body.has("do") && !panel.contains(document.activeElement)) panel.inert = true;
});

// A button that was pressed while its control's new name was on its way still holds the old one.
let selectedBefore;
live.addEventListener("sending", ({ detail: body }) => {
  const wasRenamed = body.get("selected") && !document.getElementById(`select-${selectedBefore}`);
  if (wasRenamed && body.get("name") === selectedBefore) body.set("name", body.get("selected"));
  selectedBefore = body.get("selected");
});

live.addEventListener("refused", () => document.getElementById("panel")?.removeAttribute("inert"));

live.form.addEventListener("input", ({ target }) => {
  if (target.id !== "palette-search") return;
  for (const item of live.form.querySelectorAll("[data-kind]")) {
    item.hidden = !item.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  }
});

// The address holds the tab and the selection, so that a reload comes back to them.
let shown;
live.addEventListener("drawn", () => {
  const state = (name) => document.getElementById(`state-${name}`).value;
  const kept = ["tab", "selected", "panel", "inspector", "version", "check"].map((name) => [name, state(name)]).filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(kept)}`);
  if (shown !== state("selected")) document.getElementById(`select-${state("selected")}`)?.scrollIntoView({ block: "nearest" });
  shown = state("selected");
});
