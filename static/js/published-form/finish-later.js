// "Finish later": shows the link that resumes this form, and has it sent by e-mail.

import { pendingUploads } from "../upload.js";
import { liveForm } from "./main.js";

const { form } = liveForm;
const find = (id) => document.getElementById(id);
let step;

async function openPanel() {
  await Promise.all(pendingUploads);
  if (await liveForm.send({ do: "finish-later" })) return;
  const panel = form.querySelector(".later");
  const { resumeLink, resumeUntil, page } = liveForm.effects;
  if (resumeLink) {
    find("resume-link").value = new URL(resumeLink, location.href);
    const time = panel.querySelector("time");
    time.dateTime = resumeUntil;
    time.textContent = new Date(resumeUntil).toLocaleString(document.documentElement.dataset.locale, { dateStyle: "medium", timeStyle: "short" });
  }
  step = page;
  panel.hidden = false;
  panel.focus({ preventScroll: true });
  panel.scrollIntoView({ block: "nearest" }); // the focus alone would be content with its first line
}

async function mailLink() {
  const [field, outcome] = [find("resume-address"), find("resume-outcome")];
  const address = field.value;
  const keepQuiet = (event) => event.detail.errors && event.preventDefault();
  outcome.textContent = "";
  liveForm.addEventListener("failed", keepQuiet);
  const problem = await liveForm.send({ do: "mail-link", address });
  liveForm.removeEventListener("failed", keepQuiet);
  const isMailed = !problem && "mailed" in liveForm.effects;
  field.ariaInvalid = Boolean(problem?.errors);
  outcome.className = isMailed ? "" : "field__error";
  if (problem) outcome.textContent = problem.errors?.[0].message ?? problem.detail;
  else outcome.textContent = isMailed ? outcome.dataset.mailed.replace("{address}", () => address) : outcome.dataset.held;
}

form.addEventListener("click", async ({ target }) => {
  const button = target.closest("#finish-later, #mail-link");
  if (!button || button.ariaBusy) return;
  button.ariaBusy = "true";
  await (button.id === "mail-link" ? mailLink() : openPanel());
  button.ariaBusy = null;
});
form.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.id === "resume-address" && find("mail-link").click());
liveForm.addEventListener("rendered", () => liveForm.effects.page !== step && form.querySelector(".later")?.setAttribute("hidden", ""));
