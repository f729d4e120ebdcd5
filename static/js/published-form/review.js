// Keeps the files beside the form in step with it: a field's focus marks its place, and chosen words fill that field.

import { readReview } from "./filling.js";

const SIDE_BY_SIDE = matchMedia("(width > 960px)");
const TOUCH = matchMedia("(pointer: coarse)");
const FILLABLE = "#controls :is(input:is([type=text], [type=date]), textarea):read-write[name], #controls select:enabled";

const findPane = () => document.querySelector("document-pane:defined");
const text = (name, field) => document.getElementById("review-texts").dataset[name].replace("{label}", () => field.labels[0].textContent.replace(/ \*$/, ""));

export function setUpReview(liveForm) {
  const { form } = liveForm;
  let review = readReview(liveForm);
  let isNew = true;
  let isUsingChat = false; // since the last fill began, so its values must not scroll the chat away
  let fieldId; // of the field that chosen words go into

  const findField = () => [...form.querySelectorAll(FILLABLE)].find((each) => each.id === fieldId && each.checkVisibility());

  /** Brings "files" or "chat" into view. They share one column, or on a phone the files cover the form's lower half. */
  function showSide(side) {
    form.dataset.showing = side;
    const column = document.getElementById("side");
    if (column) column.scrollTop = side === "files" ? 0 : (document.getElementById("chats")?.offsetTop ?? 0);
  }

  function showHint() {
    const field = findField();
    findPane()?.say(text(!field ? "noField" : TOUCH.matches ? "tap" : "choose", field));
  }

  function findMark(element) {
    const own = (element.closest("[data-mark]") ?? element.closest(".field:not(.repeat)")?.querySelector("[data-mark]"))?.dataset.mark;
    const holders = [element, element.closest("fieldset:not(.repeat)"), element.closest(".repeat__row")];
    return review.marks.find(({ id }) => id === own) ?? review.marks.findLast(({ field }) => holders.some((each) => each?.id === field));
  }

  async function update() {
    const before = review;
    review = readReview(liveForm);
    for (const each of form.querySelectorAll(".suggestion--inside")) each.hidden = isTypedOver(each);
    if (!review.documents.length) return;
    if (JSON.parse(liveForm.effects.commands).some((command) => command.do === "send")) showSide("chat");
    const hasNewValues = review.marks.length && (isNew || review.fills.some((id) => !before.fills.includes(id)));
    const added = review.documents.find(({ id }) => isNew || !before.documents.some((each) => each.id === id));
    isNew = false;
    const isPaneLoading = !findPane();
    await import("../document-pane.js");
    const pane = findPane();
    if (!pane) return;
    pane.update(review.documents, review.marks);
    if (added || hasNewValues) openNewestFile(pane, added, hasNewValues);
    if (isPaneLoading && document.activeElement.closest("#controls .field:not(fieldset)")) followFocus(document.activeElement);
  }

  /** Opens the file that was just added, or the one in which values were just found. */
  function openNewestFile(pane, added, hasNewValues) {
    if (added) pane.open(added.id);
    if (hasNewValues) pane.open(review.marks[0].document);
    showHint();
    const isChatting = document.getElementById("chats")?.matches(":focus-within");
    if (!SIDE_BY_SIDE.matches || (isChatting && (isUsingChat || !hasNewValues))) return;
    if (isChatting) document.getElementById("review").focus();
    showSide("files");
  }

  function followFocus(target) {
    fieldId = target.closest(".field:not(fieldset)")?.querySelector(FILLABLE)?.id;
    const mark = findMark(target);
    const rowFile = target.closest(".repeat__row")?.querySelector("document-thumbnail")?.getAttribute("document");
    findPane().showMark(mark);
    if (!mark && rowFile) findPane().open(rowFile);
    if (mark && SIDE_BY_SIDE.matches) showSide("files");
    showHint();
  }

  form.addEventListener("focusin", ({ target }) => {
    if (SIDE_BY_SIDE.matches && target.closest("#side:not(:active)")) showSide(target.closest("#chats") ? "chat" : "files");
    if (target.closest("#controls") && findPane()) followFocus(target);
  });

  form.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-side], [data-show]");
    if (!button) return;
    const side = button.dataset.side ?? "files";
    showSide(side);
    if ("show" in button.dataset) {
      button.focus(); // Safari gives a clicked button no focus
      findPane()?.showMark(findMark(button));
      button.closest(".suggestion--row, .field").scrollIntoView({ block: "nearest" });
    } else if (side === "files") findPane()?.focus();
    else if (SIDE_BY_SIDE.matches) document.getElementById("back-to-files").focus();
    else document.getElementById("open-files").focus({ preventScroll: true });
  });

  form.addEventListener("keydown", (event) => {
    const { key, target } = event;
    // A date has no value until it is whole, so no `input` event would uncover it.
    if (target.type === "date" && /^\d$/.test(key)) uncover(target);
    if (!findPane() || (key !== "F2" && !(key === "Escape" && target.closest("#pane")))) return;
    event.preventDefault();
    if (target.closest("#pane")) return findField()?.focus();
    showSide("files");
    findPane().focus();
  });
  form.addEventListener("input", ({ target }) => uncover(target));

  form.addEventListener("words-chosen", async ({ detail: { words, around } }) => {
    const field = findField();
    if (!field) return showHint();
    const before = field.value;
    const problem = await liveForm.send({ do: "choose-words", control: field.name.replace("typed.", ""), words, around });
    if (problem || liveForm.effects.toast) return;
    const undo = () => {
      field.value = before;
      liveForm.markEdited(field);
      field.focus();
    };
    if (!TOUCH.matches) field.focus();
    findPane()?.say(text("filled", field), { label: text("undo"), run: undo });
  });

  for (const type of ["pointerdown", "keydown"]) form.addEventListener(type, ({ target }) => (isUsingChat = Boolean(target.closest("#chats"))));
  form.addEventListener("formside-prompt", () => (isUsingChat = false));
  form.addEventListener("fill-refused", () => showSide("chat"));
  // The focus would bring up a phone's keyboard after each tap on Accept.
  liveForm.addEventListener("sending", ({ detail: body }) => TOUCH.matches && body.get("do") === "decide" && body.delete("focus"));
  liveForm.addEventListener("rendered", update);
  update();
}

function uncover(field) {
  field.closest(".field")?.querySelector(":scope > .suggestion--inside")?.toggleAttribute("hidden", true);
}

/** Whether the user has typed into the field under a suggestion since the server drew it. */
function isTypedOver(suggestion) {
  const field = suggestion.parentElement.querySelector("[name]:not([type=hidden])");
  return Boolean(field.value) || field.validity.badInput;
}
