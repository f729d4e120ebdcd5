// Dates and times. A browser gives a half-typed one no value, and raises no event when one is begun or cleared.

import htmx from "../../vendor/htmx/htmx.esm.min.js";
import { INCOMPLETE } from "../live-form.js";
import { findIn } from "../morph.js";

export const isDate = ({ type }) => ["date", "time", "datetime-local"].includes(type);

// Setting the value of a half-typed date would wipe its parts, and the form could then be submitted without it.
htmx.registerExtension("half-typed-dates", {
  htmx_before_morph_attr: (field, { attrName, newValue }) => !(isDate(field) && attrName === "value" && newValue === INCOMPLETE),
});

export function setUpDates(liveForm, markLeft) {
  const isHalfTypedOnServer = (date) => "incomplete" in date.dataset;
  const isNewsToServer = (date) => date.validity.badInput !== isHalfTypedOnServer(date);
  // Only these can be half-typed, here or on the server. A long form has too many to look at after each keystroke.
  const watched = new Set(liveForm.form.querySelectorAll("input:focus, input:invalid, [data-incomplete]"));
  let halfTyped = [];

  liveForm.form.addEventListener("focusin", ({ target }) => isDate(target) && watched.add(target));

  // Leaving a date does not edit it, so one that was only tabbed through still follows its default.
  liveForm.form.addEventListener("focusout", ({ target }) => {
    if (!isDate(target) || !(target.value || target.validity.badInput || isNewsToServer(target))) return;
    markLeft(target);
    liveForm.send();
  });
  liveForm.addEventListener("sending", ({ detail: body }) => {
    const dates = [...watched].filter((field) => isDate(field) && field.isConnected && field.matches(":read-write"));
    halfTyped = dates.filter((date) => date.validity.badInput);
    for (const date of dates.filter(isNewsToServer)) body.set(date.name, date.validity.badInput ? INCOMPLETE : date.value);
  });
  // An action or an accepted proposal has set the date since.
  liveForm.addEventListener("rendered", ({ detail: parts }) => {
    for (const date of findIn(parts, "[data-incomplete]")) watched.add(date);
    for (const date of halfTyped) if (date.validity.badInput && !isHalfTypedOnServer(date)) date.value = date.defaultValue;
  });
}
