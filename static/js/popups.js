// Closes a popup on Escape, when one of its commands is chosen, and when the pointer or the focus goes elsewhere.

document.addEventListener("keydown", ({ key }) => key === "Escape" && closePopups(null));
document.addEventListener("click", ({ target }) => closePopups(target.closest("[data-send]") ? null : target.closest(".popup")));
document.addEventListener("focusout", ({ target, relatedTarget: next }) => {
  const popup = target.closest(".popup[open]");
  if (popup && next && !popup.contains(next) && !next.contains(popup)) popup.open = false;
});

function closePopups(except) {
  for (const popup of document.querySelectorAll(".popup[open]")) {
    if (popup === except) continue;
    if (popup.contains(document.activeElement)) popup.firstElementChild.focus();
    popup.open = false;
  }
}
