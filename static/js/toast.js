// Shows toasts, makes announcements for screen readers, and reads the server's error responses.

const toastBox = document.getElementById("toast");
let timer;

export const messages = toastBox.dataset;

export function showToast(text) {
  toastBox.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => toastBox.replaceChildren(), 2500 + text.length * 70);
}

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

/** Parses an error response's problem document. A proxy's error page has none, and counts as being offline. */
export function parseProblem(text) {
  try {
    return JSON.parse(text);
  } catch {
    return { detail: messages.offline };
  }
}
