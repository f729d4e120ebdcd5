// On a slow connection, a page can be used before its scripts have loaded. This raises the events that they missed.
// It is no module, so that it runs before there is anything to press.

"use strict";

{
  const root = document.documentElement;
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  let repeatPress; // only the last one, since whoever sees nothing happen presses again

  root.dataset.starting = "";
  document.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    // The second click of a double click is no press: its first can have been on the page before.
    if (button) hold(event, event.detail > 1 ? repeatPress : () => button.click());
    else if (event.target.closest("a, input, select, textarea")) repeatPress = null; // the user has gone on to something else
  }, options);
  document.addEventListener("submit", (event) => hold(event, () => event.target.requestSubmit()), options);
  document.addEventListener("input", ({ target }) => {
    repeatPress = null; // or half-typed text could be submitted
    target.closest("[data-editor]")?.toggleAttribute("data-edited-early", true);
  }, options);
  document.addEventListener("DOMContentLoaded", () => setTimeout(start), { once: true }); // htmx starts on a timer too
  // The browser's Stop button ends the loading without that event.
  document.addEventListener("readystatechange", () => document.readyState === "complete" && setTimeout(stopHolding), options);

  // Without its script, a button does nothing, or posts its form without asking for confirmation.
  function hold(event, repeat) {
    event.preventDefault();
    event.stopImmediatePropagation();
    repeatPress = repeat;
  }

  function stopHolding() {
    listening.abort();
    delete root.dataset.starting;
  }

  function start() {
    stopHolding();
    replayEdits();
    repeatPress?.();
  }

  function replayEdits() {
    for (const field of findEdited([...document.querySelectorAll("#live :is(input, select, textarea), input[type=file]")])) {
      const isBeingTypedIn = field.matches(":focus:read-write"); // the browser raises its change when it is left
      for (const type of isBeingTypedIn ? ["input"] : ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
    }
  }

  /** Finds the fields that no longer hold what they were drawn with. */
  function findEdited(fields) {
    const drawn = document.createElement("form");
    drawn.append(...fields.map((field) => field.cloneNode(true)));
    drawn.reset();
    return fields.filter(({ value, checked }, index) => value !== drawn.children[index].value || checked !== drawn.children[index].checked);
  }
}
