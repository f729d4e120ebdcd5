// Saves a user's preference as soon as it is chosen. A new language reaches every open page with no reload: the page is
// fetched again and only its words are copied over, so whatever was typed, attached or opened stays.

import { messages, parseProblem, showToast } from "./toast.js";

const TRANSLATED_ATTRIBUTES = ["aria-label", "title", "placeholder", "alt", "hx-confirm"];
const SKIPPED_ELEMENTS = "#live, formside-chat, .pane__foot, textarea, time, [data-refusal]"; // these redraw themselves, or hold the user's text
const KEPT_IN_REDRAWS = "#live :is(.signature, document-pane, document-thumbnail)";

const channel = new BroadcastChannel("formside:language");
channel.onmessage = () => retranslatePage();
let lastRequest;

document.addEventListener("change", async ({ target }) => {
  if ("formLanguage" in target.dataset) return chooseFormLanguage(target);
  const name = target.dataset.preference;
  if (!name) return;
  const token = document.querySelector("[data-token]")?.dataset.token;
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const body = JSON.stringify({ [name]: target.value || null });
  const response = await fetch("/api/preferences", { method: "PATCH", headers, body }).catch(() => null);
  if (!response?.ok) return showToast(response ? parseProblem(await response.text()).detail : messages.offline);
  if (name !== "language") return showToast(messages.saved);
  channel.postMessage(null);
  await retranslatePage();
});

// A form's own language is no preference of the user's. It is chosen in the form's address.
async function chooseFormLanguage(picker) {
  const address = new URL(location);
  address.searchParams.set("lang", picker.value);
  if (await retranslatePage(address)) return history.replaceState(history.state, "", address);
  picker.selectedIndex = [...picker.options].findIndex((option) => option.lang === document.documentElement.lang);
  showToast(messages.offline);
}

/** Resolves to whether the server answered. Of several requests at once, the last one counts. */
async function retranslatePage(address = location.href) {
  const request = (lastRequest = fetch(address, { headers: { "Formside-Redraw": "true" } }).then((response) => response.ok && response.text()));
  const text = await request.catch(() => false);
  if (!text || request !== lastRequest) return Boolean(text);
  const fresh = new DOMParser().parseFromString(text, "text/html");
  copyText(fresh.body, document.body);
  for (const part of fresh.querySelectorAll(KEPT_IN_REDRAWS)) {
    const shown = document.getElementById(part.id);
    if (shown) copyText(part, shown);
  }
  for (const picker of fresh.querySelectorAll("[data-preference], [data-form-language]")) document.getElementById(picker.id).value = picker.value;
  document.title = fresh.title;
  Object.assign(document.documentElement.dataset, fresh.documentElement.dataset);
  document.documentElement.lang = fresh.documentElement.lang;
  document.documentElement.dir = fresh.documentElement.dir;
  document.dispatchEvent(new Event("language"));
  return true;
}

function copyText(fresh, shown) {
  for (const { name, value } of fresh.attributes) {
    if (TRANSLATED_ATTRIBUTES.includes(name) || (name.startsWith("data-") && name !== "data-token")) shown.setAttribute(name, value);
  }
  if (shown.matches(SKIPPED_ELEMENTS)) return;
  const isProse = [fresh, shown].every((node) => !node.querySelector(":not(a, b, code, em, strong, svg, svg *, time), [id]"));
  if (isProse && !shown.querySelector(":focus")) return shown.replaceChildren(...fresh.childNodes); // another language orders its words differently

  const [freshTexts, shownTexts] = [fresh, shown].map((node) => [...node.childNodes].filter((each) => each instanceof Text && each.data.trim()));
  if (freshTexts.length === shownTexts.length) shownTexts.forEach((text, index) => (text.data = freshTexts[index].data));
  const kindOf = (node) => [node.tagName, node.id, node.getAttribute("name"), "refusal" in node.dataset].join();
  const [freshKinds, shownKinds] = [fresh, shown].map((node) => Map.groupBy(node.children, kindOf));
  for (const [kind, nodes] of shownKinds) {
    // Where the page has gained or lost one of a kind since it was drawn, they cannot be paired.
    if (freshKinds.get(kind)?.length === nodes.length) nodes.forEach((node, index) => copyText(freshKinds.get(kind)[index], node));
  }
}
