// A double click counts once. Its first click can put another button under the pointer: Stop for Send, or the next Allow.

const INTERVAL = 500; // milliseconds
const DISTANCE = 6; // pixels

/** Drops a click that follows another at once and in the same place, but lands on a different button. */
export function ignoreDoubleClicks(root) {
  let last;
  root.addEventListener("click", (event) => {
    const { target, detail, timeStamp, clientX, clientY } = event;
    if (!detail) return; // by keyboard
    const button = target.closest("button");
    const isSecond = last?.button && timeStamp - last.timeStamp < INTERVAL && Math.hypot(clientX - last.clientX, clientY - last.clientY) < DISTANCE;
    if (isSecond && button && button !== last.button) return event.stopPropagation();
    last = { button, timeStamp, clientX, clientY };
    if (button) holdBackOtherButtons(root, last);
  }, { capture: true });
}

/** Until a double click is over, a button that comes under the pointer does not respond to it, and so does not look ready. */
function holdBackOtherButtons(root, click) {
  const timeLeft = click.timeStamp + INTERVAL - performance.now();
  if (timeLeft <= 0) return;
  const under = root.elementFromPoint(click.clientX, click.clientY)?.closest("button");
  if (under && under !== click.button) under.animate({ pointerEvents: ["none", "none"] }, timeLeft);
  requestAnimationFrame(() => holdBackOtherButtons(root, click));
}
