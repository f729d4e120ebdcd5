// Keeps sample values in sessionStorage, through a reload or a preview, and sends them with each request.
// The server never stores them.

export function setUpSampleValues(liveForm) {
  const storageKey = `formside:samples:${location.pathname}`;
  const samples = new URLSearchParams(sessionStorage.getItem(storageKey) ?? "");

  liveForm.addEventListener("sending", ({ detail: body }) => {
    for (const [name, text] of body) if (name.startsWith("sample.")) samples.set(name, text);
    for (const [name, text] of samples) body.set(name, text);
    sessionStorage.setItem(storageKey, samples);
  });
  if (samples.size) liveForm.send();
}
