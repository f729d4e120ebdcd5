// The messages between this frame and the <formside-form> that holds it. Their other end is widget/form/frame.js.

/** The host page's origin, or "self". The server has checked that the form allows it. */
export const site = document.documentElement.dataset.site;
const siteOrigin = site === "self" ? location.origin : site;

/** Emits `state`, `view` and `reload`. */
export const host = new EventTarget();

/** What the host said last: `token`, `language`, `hasPicker`, `values`, `page` and `grows`. */
export const state = {};

export const tellHost = (type, detail) => parent.postMessage({ formside: type, detail }, siteOrigin);

export const waitForState = () => new Promise((resolve) => host.addEventListener("state", resolve, { once: true }));

addEventListener("message", ({ origin, source, data }) => {
  if (origin !== siteOrigin || source !== parent || !data?.formside) return;
  if (data.formside === "state") Object.assign(state, data.detail);
  host.dispatchEvent(new CustomEvent(data.formside, { detail: data.detail }));
});
