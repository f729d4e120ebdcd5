import "../refusals.js";
import "../times.js";
import { LiveForm } from "../live-form.js";
import { connectDragging } from "./dragging.js";
import { connectKeys } from "./keys.js";
import { connectPicker } from "./picker.js";
import { connectUnsaved } from "./unsaved.js";

const live = new LiveForm(document.getElementById("live"));

connectUnsaved(live);
connectDragging(live);
connectKeys(live);
connectPicker(live);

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
  const kept = ["tab", "selected", "panel", "version"].map((name) => [name, state(name)]).filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(kept)}`);
  if (shown !== state("selected")) document.getElementById(`select-${state("selected")}`)?.scrollIntoView({ block: "nearest" });
  shown = state("selected");
});
