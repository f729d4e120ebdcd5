// The Translations tab: saves each translation as it is typed, and has a provider draft the rest, batch by batch.

import { messages, parseProblem } from "./toast.js";

const TYPING_PAUSE = 700;
const REPORT_KEY = "formside:drafting-report";

const list = document.getElementById("translations");
const drafting = document.getElementById("drafting");
const report = document.getElementById("drafting-report");
const unsaved = new Map(); // each row's timer
let queue = Promise.resolve();
let isStopped = false;

async function post(address, fields) {
  const response = await fetch(address, { method: "POST", body: new URLSearchParams(fields), headers: { "HX-Request": "true" } }).catch(() => null);
  const text = await response?.text().catch(() => "");
  if (response?.ok && text) return text;
  const problem = text ? parseProblem(text) : { detail: messages.offline };
  throw new Error(problem.errors?.[0].message ?? problem.detail);
}

function show(element, text) {
  element.textContent = text;
  element.hidden = !text;
}

function count(state, change) {
  const number = document.querySelector(`[data-count="${state}"]`);
  if (!number) return;
  number.textContent = Number(number.textContent) + change;
  number.parentElement.hidden = number.textContent === "0";
}

/** Saves go one at a time, since each says which translation it replaces. */
function save(row) {
  clearTimeout(unsaved.get(row));
  unsaved.set(row, null);
  queue = queue.then(async () => {
    const field = row.elements.translation;
    const [sent, status, error] = [field.value, row.querySelector("[data-state]"), row.querySelector("[role=alert]")];
    try {
      const drawn = await post(list.dataset.action, { language: list.dataset.language, id: row.dataset.id, translation: sent, seen: row.elements.seen.value });
      if (status.contains(document.activeElement)) field.focus();
      status.outerHTML = drawn;
      count(status.dataset.state, -1);
      count(row.querySelector("[data-state]").dataset.state, 1);
      if (field.value === sent) unsaved.delete(row);
      show(error, "");
    } catch ({ message }) {
      show(error, message);
    }
  });
}

const saveAll = () => ([...unsaved.keys()].forEach(save), queue);

list?.addEventListener("input", ({ target: { form: row } }) => {
  clearTimeout(unsaved.get(row));
  unsaved.set(row, setTimeout(() => save(row), TYPING_PAUSE));
  row.querySelector(".badge").textContent = list.dataset.saving;
});
list?.addEventListener("focusout", ({ target }) => unsaved.has(target.form) && save(target.form));
list?.addEventListener("submit", (event) => (event.preventDefault(), save(event.target)));
list?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  save(event.target.form);
  (event.target.form.nextElementSibling?.elements.translation ?? document.querySelector("[rel=next]"))?.focus();
});

for (const field of list?.querySelectorAll("textarea") ?? []) if (field.value !== field.defaultValue) save(field.form); // typed before this script ran
addEventListener("online", saveAll);
addEventListener("beforeunload", (event) => (unsaved.size || drafting?.ariaBusy) && event.preventDefault());
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (!link || !unsaved.size) return;
  event.preventDefault();
  await saveAll();
  location.assign(link.href);
});

async function draftAll() {
  const [bar, stop] = [drafting.querySelector("progress"), document.getElementById("stop-drafting")];
  const total = { drafted: 0, skipped: 0 };
  const describe = () => drafting.dataset.progress.replace(/\{(\w+)\}/g, (_match, name) => total[name]);
  let failure = "";
  [drafting.ariaBusy, bar.hidden, stop.hidden, isStopped] = ["true", false, false, false];
  try {
    for (let batch = { cursor: 0, left: 1 }; batch.left && !isStopped; ) {
      await saveAll();
      batch = JSON.parse(await post(drafting.action, [...new FormData(drafting), ["cursor", batch.cursor]]));
      for (const name of Object.keys(total)) total[name] += batch[name];
      bar.max = total.drafted + total.skipped + batch.left || 1;
      bar.value = bar.max - batch.left;
      show(report, describe());
    }
  } catch ({ message }) {
    failure = message;
  }
  await saveAll();
  [drafting.ariaBusy, bar.hidden, stop.hidden] = [null, true, true];
  show(report, `${failure} ${describe()}`);
  if (!total.drafted) return;
  sessionStorage.setItem(REPORT_KEY, report.textContent);
  location.reload();
}

drafting?.addEventListener("submit", (event) => (event.preventDefault(), drafting.ariaBusy || draftAll()));
document.getElementById("stop-drafting")?.addEventListener("click", () => (isStopped = true));
if (report) show(report, sessionStorage.getItem(REPORT_KEY));
sessionStorage.removeItem(REPORT_KEY);
