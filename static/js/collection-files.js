// Uploads files into a collection, and imports a table, each with its progress.

import { clearErrors, showErrors } from "./form-errors.js";
import { messages, parseProblem } from "./toast.js";

const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Posts a file, and resolves to the finished request. `onResponse` is called with the text received so far. */
function postFile(url, file, progress, { onSent, onResponse } = {}) {
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  const body = new FormData();
  if (file) body.append("file", file);
  request.open("POST", url);
  if (onResponse) request.setRequestHeader("Accept", "text/event-stream");
  request.upload.onprogress = ({ loaded, total }) => Object.assign(progress, { max: total, value: loaded });
  request.upload.onload = () => (progress.removeAttribute("value"), onSent?.());
  request.onprogress = () => request.status === 200 && onResponse?.(request.responseText);
  request.send(body);
  return new Promise((resolve) => (request.onloadend = () => resolve(request)));
}

const files = document.getElementById("files");
let queue = Promise.resolve();
let pendingUploads = 0;

files.addEventListener("change", ({ target }) => {
  for (const file of target.files) {
    const progress = createElement("progress", { value: 0, ariaLabel: file.name });
    const item = createElement("li", { className: "row row--spread" });
    item.append(createElement("span", { textContent: file.name }), progress);
    files.querySelector("ul").append(item);
    pendingUploads++;
    queue = queue.then(() => upload(file, progress)).finally(() => pendingUploads--);
  }
  target.value = "";
});

async function upload(file, progress) {
  const { status, responseText } = await postFile(files.dataset.url, file, progress);
  const problem = status === 201 ? null : parseProblem(responseText);
  const textContent = problem ? (problem.errors?.[0].message ?? problem.detail) : files.dataset.added;
  progress.replaceWith(createElement("span", { className: problem ? "field__error" : "badge badge--good", textContent }));
}

const form = document.getElementById("import");
const [button, progress, output] = form.lastElementChild.children;

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (button.ariaBusy) return;
  const options = [...new FormData(form)].filter(([name, value]) => name !== "file" && value);
  let last;
  clearErrors(form);
  [button.ariaBusy, progress.hidden, output.value] = ["true", false, form.dataset.sending];
  const request = await postFile(`${form.action}?${new URLSearchParams(options)}`, form.elements.file.files[0], progress, {
    onSent: () => (output.value = form.dataset.checking),
    onResponse(text) {
      const lastEvent = text.split("\n\n").at(-2);
      if (!lastEvent) return;
      last = JSON.parse(lastEvent.slice("data:".length));
      Object.assign(progress, { max: last.total, value: last.stored });
      output.value = form.dataset.stored.replace(/{(\w+)}/g, (_, name) => last[name].toLocaleString());
    },
  });
  [button.ariaBusy, progress.hidden] = [null, true];
  if (last) {
    if (last.stored < last.total) showErrors(form, { detail: last.failure ?? form.dataset.broken });
    return;
  }
  output.value = "";
  const problem = request.status ? parseProblem(request.responseText) : { detail: messages.offline };
  if (problem.errors?.some(({ path }) => path !== "file")) form.querySelector("details").open = true;
  showErrors(form, { ...problem, errors: problem.errors?.slice(0, 10) });
});

addEventListener("beforeunload", (event) => (pendingUploads || button.ariaBusy) && event.preventDefault());
