// Tells the user something: in a toast that everyone sees, or only through a screen reader.

const box = document.getElementById("toast");
let timer;

export const messages = box.dataset;

export function toast(text) {
  box.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => box.replaceChildren(), 2500 + text.length * 70);
}

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

/** The problem document in a refusal. A proxy's own error page has none. */
export function problemOf(text) {
  try {
    return JSON.parse(text);
  } catch {
    return { detail: messages.offline };
  }
}
