// Dragging from the palette, and within the canvas. The server does the move; the page only says where.

export function connectDragging(live) {
  const shared = { forceFallback: true, fallbackOnBody: true, fallbackTolerance: 4, delay: 250, delayOnTouchOnly: true };

  function drop({ item, from, to, clone, oldIndex, newIndex }) {
    if (to.dataset.slot === undefined || (from === to && oldIndex === newIndex)) return;
    const where = { parent: to.dataset.slot, before: item.nextElementSibling?.dataset.name ?? "" };
    const { kind, name } = item.dataset;
    // Put it back, as the move may be refused.
    if (kind) clone.replaceWith(item);
    else from.insertBefore(item, [...from.children].filter((child) => child !== item)[oldIndex] ?? null);
    live.send(kind ? { do: "add", kind, ...where } : { do: "move", name, ...where });
  }

  function prepare() {
    for (const list of live.form.querySelectorAll("[data-palette], [data-slot]")) {
      const options = list.matches("[data-palette]")
        ? { group: { name: "controls", pull: "clone", put: false }, sort: false }
        : { group: "controls", swapThreshold: 0.6, invertSwap: true, emptyInsertThreshold: 8, filter: ".frame__tools button", preventOnFilter: false };
      const sortable = Sortable.get(list) ?? Sortable.create(list, { ...shared, ...options, onEnd: drop });
      sortable.option("disabled", Boolean(list.closest(".canvas--read-only")));
    }
  }

  live.addEventListener("drawn", prepare);
  prepare();
}
