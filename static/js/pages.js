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
// On a phone, a row of tabs can be wider than the screen.
for (const tab of document.querySelectorAll(".page > .tabs [aria-current]")) {
  tab.parentElement.scrollLeft = tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2;
}
// Saving on the page that it leads back to changes only the hash, which loads nothing.
addEventListener("hashchange", () => location.hash === "#saved" && location.reload());
