// Drag and drop, from the palette and within the canvas. The page sends the position, and the server makes the move.

import { findIn } from "../morph.js";

export function setUpDragAndDrop(liveForm) {
  const sharedOptions = { forceFallback: true, fallbackOnBody: true, fallbackTolerance: 4, delay: 250, delayOnTouchOnly: true };

  function onDrop({ item, from, to, clone, oldIndex, newIndex }) {
    if (to.dataset.slot === undefined || (from === to && oldIndex === newIndex)) return;
    const position = { parent: to.dataset.slot, before: item.nextElementSibling?.dataset.name ?? "" };
    const { kind, name } = item.dataset;
    // Put it back, as the move may be refused.
    if (kind) clone.replaceWith(item);
    else from.insertBefore(item, [...from.children].filter((child) => child !== item)[oldIndex] ?? null);
    liveForm.send(kind ? { do: "add", kind, ...position } : { do: "move", name, ...position });
  }

  function makeSortable(parts) {
    for (const list of findIn(parts, "[data-palette], [data-slot]")) {
      const options = list.matches("[data-palette]")
        ? { group: { name: "controls", pull: "clone", put: false }, sort: false }
        : { group: "controls", swapThreshold: 0.6, invertSwap: true, emptyInsertThreshold: 8, filter: ".frame__tools button", preventOnFilter: false };
      const sortable = Sortable.get(list) ?? Sortable.create(list, { ...sharedOptions, ...options, onEnd: onDrop });
      sortable.option("disabled", Boolean(list.closest(".canvas--read-only")));
    }
  }

  liveForm.addEventListener("rendered", ({ detail: parts }) => makeSortable(parts));
  makeSortable([liveForm.form]);
}
