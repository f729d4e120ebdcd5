// Shows a submission's files, and marks the place of the value that is chosen.

import "../document-pane.js";

export function setUpEvidence(side) {
  const pane = side.querySelector("document-pane");
  const { documents, marks } = JSON.parse(side.dataset.pane);
  const isSheet = () => getComputedStyle(side).position === "fixed";
  let opener;

  function choose(button) {
    for (const each of document.querySelectorAll("[data-mark]")) each.ariaCurrent = each === button;
    pane.showMark(marks.find(({ id }) => id === button.dataset.mark));
  }

  function open(button) {
    opener = button;
    side.classList.add("desk__side--open");
    if (!isSheet()) return;
    (button.closest("tr, .answer") ?? button).scrollIntoView({ block: "start" });
    pane.focus();
  }

  function close() {
    side.classList.remove("desk__side--open");
    opener?.focus();
  }

  document.addEventListener("click", ({ target }) => {
    const toggle = target.closest("[data-side]");
    if (toggle) return toggle.dataset.side === "open" ? open(toggle) : close();
    const button = target.closest("td, .answer:not(.answer--table)")?.querySelector("[data-mark]");
    if (!button || (!getSelection().isCollapsed && !button.contains(target))) return; // text is being selected
    open(button);
    choose(button);
  });
  side.addEventListener("keydown", ({ key }) => key === "Escape" && isSheet() && close());

  pane.update(documents, marks.filter(({ box }) => box));
  const firstToCheck = document.querySelector(".to-check [data-mark]");
  if (firstToCheck && !isSheet()) choose(firstToCheck);
}
