// A frame that grows with its content never scrolls. It tells its host its height and what to scroll to, and is told which
// part of it is in view. embedded-form.css places by that whatever would be fixed to a window.

import { host, state, tellHost } from "./host.js";

const MARGIN = 80; // around a field that is scrolled to, so that its label and error show too, clear of the Copilot's button
const PAGE_TOPS = ["form-title", "thanks", "error-summary"];

const CHAT_STYLES = `
.launcher { translate: 0 calc(-1 * var(--hidden-below)); }
.floating { translate: 0 calc(-1 * var(--hidden-below)); height: min(var(--size) * 1.55, var(--visible-height) - 40px); }
.full, dialog.enlarged { inset: var(--visible-top) 0 auto; height: var(--visible-height); }
`;

let reportedHeight;

export async function fitToHost() {
  host.addEventListener("view", ({ detail: { above, below, screen } }) => {
    const sizes = { "hidden-above": above, "hidden-below": below, "screen-height": screen };
    for (const [name, size] of Object.entries(sizes)) document.documentElement.style.setProperty(`--${name}`, `${size}px`);
  });
  new ResizeObserver(reportHeight).observe(document.body);
  new MutationObserver(reportHeight).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden"] }); // an open list can reach past the end
  document.addEventListener("focusin", ({ target }) => target.closest("#controls") && canBeCovered(target) && revealFocus(target));
  reportHeight();
  if (document.getElementById("effects")?.dataset.values) (await import("/widget/styles.js")).addStyles(CHAT_STYLES);
}

/** Has the host scroll to an element, or for null to the form's top. */
export function revealFocus(element) {
  if (!state.grows) return;
  reportHeight();
  const { top, height } = element?.getBoundingClientRect() ?? { top: 0, height: 0 };
  const isTop = !element || PAGE_TOPS.includes(element.id);
  const part = isTop ? { top: 0, height: top + 4 * MARGIN } : { top: Math.max(top - MARGIN, 0), height: Math.min(height, 2 * MARGIN) + 2 * MARGIN + measureCover() };
  tellHost("reveal", part);
}

function reportHeight() {
  const height = document.body.scrollHeight;
  if (height !== reportedHeight) tellHost("resized", { height: (reportedHeight = height) });
}

/** The Copilot's button floats too, and is large enough to hide another that the keyboard has reached. */
const canBeCovered = (element) => measureCover() || (element.matches("button:focus-visible, a:focus-visible") && document.querySelector("formside-chat[display=floating]"));

/** On a phone, the files cover the lower part of what is in view. */
function measureCover() {
  const pane = document.getElementById("pane");
  return pane && getComputedStyle(pane).position === "fixed" ? pane.offsetHeight : 0;
}
