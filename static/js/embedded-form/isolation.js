// Lets the form's own scripts run in a frame as they are. Here their requests carry the host's token and no cookie, their
// storage ends with the frame, and they leave the browser's history to the host.

import { site, state, tellHost, waitForState } from "./host.js";

const plainFetch = fetch;
const OPEN_FILES = /^\/(static|widget)\//;

export function isolatePage() {
  window.fetch = fetchAsUser;
  navigator.sendBeacon = (url, body) => Boolean(fetchAsUser(url, { method: "POST", body, keepalive: true }).catch(() => {}));
  for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, { value: createMemoryStorage() });
  history.pushState = history.replaceState = () => {};
}

/** Has the host load another of the form's pages into this frame. */
export const goToPage = (page) => tellHost("moved", { page });

async function fetchAsUser(address, options = {}) {
  const url = new URL(address, location.href);
  if (url.origin !== location.origin || OPEN_FILES.test(url.pathname)) return plainFetch(url, { ...options, credentials: "omit" });
  url.searchParams.delete("embedded-in");

  function send() {
    const headers = new Headers(options.headers);
    headers.set("Authorization", `Bearer ${state.token}`);
    headers.set("Formside-Embedded-In", site);
    if (!headers.has("Formside-Language")) headers.set("Formside-Language", state.language);
    return plainFetch(url, { ...options, headers, credentials: "omit" });
  }

  const { token } = state;
  let response = await send();
  if (response.status === 401) {
    if (token === state.token) await Promise.all([waitForState(), tellHost("expired")]);
    response = await send();
  }
  if (!response.headers.has("HX-Redirect")) return response;
  goToPage(response.headers.get("HX-Redirect"));
  return new Promise(() => {}); // this page is about to go
}

function createMemoryStorage() {
  const items = new Map();
  return { getItem: (key) => items.get(key) ?? null, setItem: (key, value) => items.set(key, String(value)), removeItem: (key) => items.delete(key) };
}
