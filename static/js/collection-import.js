// Imports a table into a collection: first a preview, then the import with its progress, then its report.

import { clearErrors, showErrors } from "./form-errors.js";
import { postFile } from "./post-file.js";
import { parseProblem } from "./toast.js";

const MAX_LISTED = 200;

const form = document.getElementById("import");
const result = document.getElementById("import-result");
const [, progress, output] = form.lastElementChild.children;

const format = (text, values) => text.replace(/{(\w+)}/g, (_, name) => values[name].toLocaleString());

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { status, responseText } = await send({ preview: true });
  if (status === 200) showReport(JSON.parse(responseText).report, { isDone: false });
  else showRefusal(responseText);
});

async function runImport({ revision }) {
  let last;
  const { responseText } = await send({}, {
    headers: { Accept: "text/event-stream", "If-Match": revision },
    onResponse(text) {
      const lastEvent = text.split("\n\n").at(-2);
      if (!lastEvent) return;
      last = JSON.parse(lastEvent.slice("data:".length));
      Object.assign(progress, { max: last.total, value: last.stored });
      output.value = format(form.dataset.stored, last);
    },
  });
  if (!last) showRefusal(responseText);
  else if (last.report) showReport(last.report, { isDone: true });
  else showErrors(form, { detail: `${format(form.dataset.stored, last)} ${last.failure ?? form.dataset.broken}` });
}

/** Sends the file with its options. They cannot be changed meanwhile, so the reply is about what the form shows. */
async function send(query, options) {
  const chosen = [...new FormData(form)].filter(([name, value]) => name !== "file" && value);
  const url = `${form.action}?${new URLSearchParams([...chosen, ...Object.entries(query)])}`;
  clearErrors(form);
  result.replaceChildren();
  setBusy(true);
  const onSent = () => (output.value = form.dataset.checking);
  const request = await postFile(url, form.elements.file.files[0], progress, { onSent, ...options });
  setBusy(false);
  return request;
}

function setBusy(isBusy) {
  for (const field of form.querySelectorAll("input, select, button")) field.disabled = isBusy;
  [progress.hidden, output.value] = [!isBusy, isBusy ? form.dataset.sending : ""];
}

function showRefusal(text) {
  const problem = parseProblem(text);
  if (problem.errors?.some(({ path }) => path !== "file")) form.querySelector("details").open = true;
  showErrors(form, { ...problem, errors: problem.errors?.slice(0, 10) });
}

function showReport(report, { isDone }) {
  const section = document.importNode(document.getElementById("import-report").content.firstElementChild, true);
  const [texts, heading] = [section.dataset, section.querySelector("h2")];
  const part = (name) => section.querySelector(`[data-part=${name}]`);
  const show = (name, textContent) => Object.assign(part(name), { textContent, hidden: false });

  if (report.headerLine) show("header", format(texts.header, { line: report.headerLine, columns: report.columns.join(", ") }));
  const names = [...new Set(report.sample.flatMap(({ fields }) => Object.keys(fields)))];
  for (const textContent of names) part("sample").rows[0].append(Object.assign(document.createElement("th"), { textContent }));
  fillTable(part("sample"), report.sample.map(({ title, text, fields }) => [title, text, ...names.map((name) => fields[name])]));

  const notable = report.rows.filter(({ reason }) => reason);
  show("counts", format(texts.counts, report)).classList.add(notable.length ? "banner--warning" : "banner--good");
  fillTable(part("rows"), notable.slice(0, MAX_LISTED).map(({ line, outcome, reason }) => [line, texts[outcome], reason]));
  if (notable.length > MAX_LISTED) show("more", format(texts.more, { shown: MAX_LISTED }));

  part("download").onclick = () => download(report);
  part("import").onclick = () => runImport(report);
  if (isDone) [heading.textContent, part("import").hidden] = [texts.done, true];
  result.replaceChildren(section);
  heading.focus();
}

function fillTable(table, rows) {
  table.parentElement.hidden = !rows.length;
  for (const cells of rows) {
    const row = table.tBodies[0].insertRow();
    for (const cell of cells) row.insertCell().textContent = cell ?? "";
  }
}

function download({ rows }) {
  const href = URL.createObjectURL(new Blob(rows.map((row) => `${JSON.stringify(row)}\n`)));
  Object.assign(document.createElement("a"), { href, download: "import-report.jsonl" }).click();
}
