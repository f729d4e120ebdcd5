import "./copying.js";
import "./dependent-fields.js";
import "./documents.js";
import "./filters.js";
import "./pairs.js";
import "./refusals.js";
import "./ticks.js";
import "./times.js";
import { messages, toast } from "./feedback.js";

function confirmSave() {
  if (location.hash !== "#saved") return;
  history.replaceState(null, "", location.pathname);
  toast(messages.saved);
}

confirmSave();
// Saving on the page that it leads back to changes only the hash, which loads nothing.
addEventListener("hashchange", () => location.hash === "#saved" && location.reload());
