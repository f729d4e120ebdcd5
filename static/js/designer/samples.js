// The server never stores sample values. This tab keeps them, through a reload or a preview, and sends them each time.

export function connectSamples(live) {
  const key = `formside:samples:${location.pathname}`;
  const kept = new URLSearchParams(sessionStorage.getItem(key) ?? "");

  live.addEventListener("sending", ({ detail: body }) => {
    for (const [name, text] of body) if (name.startsWith("sample.")) kept.set(name, text);
    for (const [name, text] of kept) body.set(name, text);
    sessionStorage.setItem(key, kept);
  });
  if (kept.size) live.send();
}
