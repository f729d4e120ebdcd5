// On a slow connection, a page can be used before its scripts have loaded. This raises the events that they missed.

document.addEventListener("DOMContentLoaded", () => setTimeout(replayEarlyInput)); // htmx starts on a timer too

function replayEarlyInput() {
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
