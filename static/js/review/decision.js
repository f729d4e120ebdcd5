// The reviewers' controls, the comment and the three decisions.

import { LiveForm } from "../live-form.js";
import { keepLongNumbers } from "../published-form/chats.js";
import "../published-form/image.js";
import { setUpLeftFields } from "../published-form/left-fields.js";
import { onShortcut } from "./shortcuts.js";

export function setUpDecision(box) {
  const liveForm = setUpOfficeControls(box);
  const comment = document.getElementById("comment");
  const refusal = document.getElementById("refusal");
  const draftKey = `formside:comment:${box.dataset.submission}`;
  let isDeciding = false;
  let hasEdits = false;

  function showRefusal({ status, detail, errors }) {
    const [message, back] = refusal.children;
    const isUnknown = !status || status >= 500;
    message.textContent = isUnknown && isDeciding ? box.dataset.unknown : (errors?.map((each) => each.message).join(" ") ?? detail);
    back.hidden = ![403, 404, 409].includes(status);
    refusal.hidden = false;
    if (errors?.some(({ path }) => path === "comment")) comment.focus();
  }

  async function decide(button) {
    if (isDeciding) return;
    isDeciding = refusal.hidden = true;
    button.ariaBusy = "true";
    const command = new URLSearchParams(box.dataset.kept);
    for (const [name, value] of Object.entries({ do: "decide", decision: button.dataset.decision, comment: comment.value })) command.set(name, value);
    delete liveForm.effects.refused;
    const problem = await liveForm.send(command);
    if (!problem && !("refused" in liveForm.effects)) return sessionStorage.removeItem(draftKey); // the next page is loading
    isDeciding = false;
    button.ariaBusy = null;
  }

  for (const chat of document.querySelectorAll("#copilot formside-chat")) {
    chat.values = async () => (await liveForm.flush(), JSON.parse(liveForm.effects.values, keepLongNumbers));
  }
  comment.value ||= sessionStorage.getItem(draftKey) ?? "";
  comment.addEventListener("input", () => sessionStorage.setItem(draftKey, comment.value));
  comment.addEventListener("keydown", ({ key }) => key === "Escape" && comment.blur());
  onShortcut("c", () => comment.focus());

  liveForm.addEventListener("failed", (event) => {
    if (!isDeciding && !event.detail.status) return; // an edit is sent again by itself
    event.preventDefault();
    showRefusal(event.detail);
  });
  liveForm.form.addEventListener("input", () => (hasEdits = true));
  addEventListener("beforeunload", (event) => hasEdits && !isDeciding && event.preventDefault());
  addEventListener("pageshow", ({ persisted }) => persisted && isDeciding && location.reload());

  for (const button of box.querySelectorAll("[data-decision]")) {
    // The second click of a double click can land on the next submission.
    button.addEventListener("click", ({ detail: clicks }) => clicks < 2 && decide(button));
    offerByShortcut(button, box);
  }
}

function setUpOfficeControls(box) {
  const liveForm = new LiveForm(document.getElementById("live"));
  liveForm.addEventListener("rendered", () => {
    box.querySelector("[data-decision=approve] span").textContent = liveForm.effects.approve;
    document.getElementById("progress").replaceChildren(...document.getElementById("steps-now").cloneNode(true).children);
  });
  document.addEventListener("language", () => liveForm.send());
  setUpLeftFields(liveForm);
  return liveForm;
}

// A decision is final, so its key only offers it. Enter confirms, and any other key takes the offer back.
function offerByShortcut(button, box) {
  const hint = document.getElementById("hint");
  onShortcut(button.ariaKeyShortcuts.toLowerCase(), () => {
    button.focus();
    hint.textContent = box.dataset.confirm.replace("{decision}", button.firstElementChild.textContent);
  });
  button.addEventListener("blur", () => hint.replaceChildren());
  button.addEventListener("keydown", (event) => {
    if (!hint.textContent || ["Enter", "Tab", "Shift"].includes(event.key)) return;
    event.preventDefault();
    button.blur();
  });
}
