// The entry script of the Inbox and of a submission's page.

import { setUpDecision } from "./decision.js";
import { setUpEvidence } from "./evidence.js";
import { onShortcut } from "./shortcuts.js";

const entries = [...document.querySelectorAll(".entry")];
const position = entries.findIndex((entry) => entry.ariaCurrent);

entries[position]?.scrollIntoView({ block: "nearest" });
onShortcut("j", () => (entries[position + 1] ?? document.querySelector(".inbox [rel=next]"))?.click());
onShortcut("k", () => entries[position - 1]?.click());
onShortcut("/", () => document.querySelector(".inbox [type=search]")?.focus());

// A screen reader then says what was decided. A reload does not say it again.
const decided = document.getElementById("decided");
if (decided) {
  const address = new URL(location);
  for (const name of ["decided", "as"]) address.searchParams.delete(name);
  history.replaceState(null, "", address);
  decided.focus({ preventScroll: true });
}

if (document.getElementById("side")) setUpEvidence(document.getElementById("side"));
if (document.getElementById("decision")) setUpDecision(document.getElementById("decision"));
