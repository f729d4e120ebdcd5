// Shows a submission's files or its Copilot, and marks the place of the value that is chosen.

import "../document-pane.js";

export function setUpEvidence(side) {
  const pane = side.querySelector("document-pane");
  const { documents, marks } = JSON.parse(side.dataset.pane);
  const isSheet = () => getComputedStyle(side).position === "fixed";
  let opener;

  function show(id) {
    for (const each of side.querySelectorAll(".pane")) each.hidden = each.id !== id;
    if (id === "copilot") import("/widget/formside-chat.js");
  }

  function choose(button) {
    show("files");
    for (const each of document.querySelectorAll("[data-mark]")) each.ariaCurrent = each === button;
    pane.showMark(marks.find(({ id }) => id === button.dataset.mark));
  }

  function open(button) {
    opener = button;
    side.classList.add("desk__side--open");
    if (!isSheet()) return;
    (button.closest("tr, .answer") ?? button).scrollIntoView({ block: "start" });
    (side.querySelector("#copilot:not([hidden]) button") ?? pane).focus();
  }

  function close() {
    side.classList.remove("desk__side--open");
    opener?.focus();
  }

  document.addEventListener("click", ({ target }) => {
    const shown = target.closest("[data-shows]")?.dataset.shows;
    if (shown) return show(shown), side.querySelector(`#${shown} [data-shows]`).focus();
    const toggle = target.closest("[data-side]");
    if (toggle) return toggle.dataset.side === "open" ? open(toggle) : close();
    const button = target.closest("td, .answer:not(.answer--table)")?.querySelector("[data-mark]");
    if (!button || (!getSelection().isCollapsed && !button.contains(target))) return; // text is being selected
    open(button);
    choose(button);
  });
  side.addEventListener("keydown", ({ key }) => key === "Escape" && isSheet() && close());

  if (!pane) return show("copilot");
  pane.update(documents, marks.filter(({ box }) => box));
  const firstToCheck = document.querySelector(".to-check [data-mark]");
  if (firstToCheck && !isSheet()) choose(firstToCheck);
}
