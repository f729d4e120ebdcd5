// Solves the form's proof of work while the visitor types, and sends it with each command that needs one.

import { authHeaders } from "../document-viewer.js";
import { liveForm } from "./main.js";

const NEEDED_FOR = ["submit", "mail-link"];
const FRESH_FOR = 25 * 60_000; // the server takes a solution for 30 minutes

let work; // the promise of a solution, and when it was begun

function getSolution() {
  if (!work || Date.now() - work.begun > FRESH_FOR) work = { begun: Date.now(), solution: solve().catch(() => (work = null)) };
  return work.solution;
}

async function solve() {
  const options = { method: "POST", headers: authHeaders(), signal: AbortSignal.timeout(liveForm.timeout) };
  const response = await fetch(`/api/forms/${liveForm.form.dataset.form}/challenges`, options);
  if (!response.ok) throw new Error(response.statusText);
  const challenge = await response.json();
  const worker = new Worker(new URL("proof-worker.js", import.meta.url));
  const answer = new Promise((onmessage, onerror) => Object.assign(worker, { onmessage, onerror }));
  worker.postMessage(challenge.parameters);
  const { data: solution } = await answer.finally(() => worker.terminate());
  return btoa(JSON.stringify({ challenge, solution }));
}

liveForm.form.addEventListener("input", getSolution);
liveForm.completeCommand = async (command) => {
  if (!NEEDED_FOR.includes(command.get("do"))) return;
  const solution = (await getSolution()) ?? (await getSolution()); // one that was begun offline has failed
  command.set("proof", solution ?? "");
  if (command.get("do") === "mail-link") work = null; // it works once
};
liveForm.addEventListener("failed", ({ detail }) => detail.code === "proof_required" && (work = null));
