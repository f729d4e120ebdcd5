// Tells the server which fields the user is done with, so that their errors may show.

import { isDate, setUpDates } from "./dates.js";

export function setUpLeftFields(liveForm) {
  const left = new Set();
  let sent = [];
  const begun = new Set(); // a grid or a month is unfinished, and not wrong, until the user has gone on from all of it

  liveForm.form.addEventListener("change", ({ target }) => {
    if (!target.name || isDate(target)) return; // a date raises a change at each digit of its year
    const group = target.closest("[data-parts]");
    if (group) begun.add(group);
    else left.add(target.name);
    liveForm.markEdited(target);
  });

  function leaveGroups({ target }) {
    for (const group of begun) {
      if (group.contains(target)) continue;
      begun.delete(group);
      left.add(group.dataset.parts);
      liveForm.send();
    }
  }
  for (const type of ["focusin", "click"]) liveForm.form.addEventListener(type, leaveGroups);

  liveForm.addEventListener("sending", ({ detail: body }) => {
    sent = [...left];
    for (const name of sent) body.append("left", name);
    left.clear();
  });
  liveForm.addEventListener("failed", () => sent.forEach((name) => left.add(name)));
  setUpDates(liveForm, (date) => left.add(date.name));
}
