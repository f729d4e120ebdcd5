// Keeps the page's record of the values that it shows. A partial reply has only those that have changed.

import { keepLongNumbers } from "./chats.js";

export function setUpSeenValues(liveForm) {
  liveForm.addEventListener("rendered", () => {
    const { changes } = document.getElementById("seen-changes")?.dataset ?? {};
    if (!changes) return;
    const field = document.getElementById("seen");
    const [before, after] = [field.value, changes].map((text) => JSON.parse(text, keepLongNumbers));
    const values = Object.entries({ ...before.values, ...after.values }).filter(([, value]) => value !== null);
    field.value = JSON.stringify({ ...after, values: Object.fromEntries(values) });
  });
}
