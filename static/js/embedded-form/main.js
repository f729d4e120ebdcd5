// The entry script of the form's frame on another site. The frame starts empty, since its address holds no token. It gets
// one from its host, fetches the same page that a visitor would see, and becomes that page.

import { fitToHost, revealFocus } from "./fitting.js";
import { host, state, tellHost, waitForState } from "./host.js";
import { goToPage, isolatePage } from "./isolation.js";
import { setUpLinks } from "./links.js";

const root = document.documentElement;
const readTitle = () => document.title.replace(/ · Formside$/, "");

isolatePage();
host.addEventListener("reload", () => location.reload());
await Promise.all([waitForState(), tellHost("greeting")]);
await openPage().catch((error) => tellHost("failed", { code: "unreachable", detail: error.message, ...error.cause }));

async function openPage() {
  let { language } = state;
  const url = new URL(state.page ?? location.pathname, location.href);
  url.searchParams.set("lang", language);
  const response = await fetch(url);
  if (response.status === 404 && state.page && state.page !== location.pathname) return goToPage(null); // a deleted submission's
  if (!response.ok) throw new Error(response.statusText, { cause: await response.json() });

  const scripts = await adoptPage(new DOMParser().parseFromString(await response.text(), "text/html"));
  shareToken();
  resumeChats();
  setUpLinks();
  await Promise.all(scripts.map((address) => import(address)));
  document.dispatchEvent(new Event("DOMContentLoaded")); // for early-input.js
  const liveForm = document.getElementById("live") && (await import("../published-form/main.js")).liveForm;
  if (liveForm) await connectForm(liveForm);

  function followHost() {
    shareToken();
    root.classList.toggle("has-picker", state.hasPicker);
    if (state.language !== language) changeLanguage(liveForm);
  }

  host.addEventListener("state", followHost);
  document.addEventListener("language", () => tellHost("chose", { language: (language = state.language = root.lang), title: readTitle() }));
  followHost();
  if (state.grows) await fitToHost();
  else addEventListener("keydown", closeOnEscape);
  announceReceipt();
  tellHost("shown", { title: readTitle() });
  if (performance.getEntriesByType("navigation")[0].type === "reload" && state.page) revealFocus(null);
}

/** Takes over a page's head and body, and gives the addresses of its scripts. */
async function adoptPage(page) {
  const scripts = [...page.scripts].map((script) => (script.remove(), script.getAttribute("src")));
  const sheets = [...page.querySelectorAll("link[rel=stylesheet]")];
  const loaded = sheets.map((sheet) => new Promise((resolve, reject) => Object.assign(sheet, { onload: resolve, onerror: reject })));
  for (const { name, value } of page.documentElement.attributes) root.setAttribute(name, value);
  for (const each of page.querySelectorAll("noscript, link[rel=icon], .brand-logo")) each.remove();
  root.classList.toggle("growing", state.grows);
  document.head.prepend(...page.head.children);
  await Promise.all(loaded);
  document.body = page.body;
  return scripts;
}

/** Uploads and chats read the token from the page. */
function shareToken() {
  root.dataset.token = state.token;
  for (const chat of document.querySelectorAll("formside-chat")) chat.setAttribute("token", state.token);
}

/** The frame stores nothing, but the half-filled form knows its conversations. */
function resumeChats() {
  const { conversations = {} } = JSON.parse(document.getElementById("effects")?.dataset.values ?? "{}");
  for (const [name, id] of Object.entries(conversations)) document.getElementById(`field-${name}`)?.setAttribute("conversation", id);
}

async function connectForm(liveForm) {
  let given;

  async function sendValues() {
    if (!state.values || state.values === given) return;
    given = state.values;
    if (await liveForm.send({ do: "site-values", values: given })) given = null;
  }

  liveForm.addEventListener("rendered", () => {
    shareToken();
    announceReceipt();
    if (state.grows && liveForm.effects.focus) revealFocus(document.getElementById(liveForm.effects.focus));
  });
  host.addEventListener("state", sendValues);
  await sendValues();
}

function announceReceipt() {
  const [page, id] = document.querySelector(".receipt a[href$='/pdf']")?.pathname.match(/.*\/(\w+)(?=\/pdf$)/) ?? [];
  if (id) tellHost("receipt", { id, page, reference: document.getElementById("reference").textContent });
}

/** Draws the page again, once all that was entered is saved. */
async function changeLanguage(liveForm) {
  if (liveForm) await Promise.all((await import("../upload.js")).pendingUploads);
  await liveForm?.flush();
  if (!liveForm || liveForm.isIdle) return location.reload();
  liveForm.addEventListener("rendered", () => changeLanguage(liveForm), { once: true });
}

/** Escape closes the host's dialog, unless it has something nearer to close. */
function closeOnEscape({ key, defaultPrevented, isComposing }) {
  if (key === "Escape" && !defaultPrevented && !isComposing && !document.querySelector("dialog[open]")) tellHost("escape");
}
