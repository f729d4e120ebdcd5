// Where there is no room for the Copilot beside the form, it is a button that opens over the form.

import { showToast } from "../toast.js";

const NARROW = matchMedia("(width <= 960px)");

export function setUpFoldedChats(liveForm) {
  const { form } = liveForm;
  const countSuggestions = () => form.querySelectorAll("#controls .suggestion").length;
  let suggestions = countSuggestions();
  let command;

  function fold() {
    for (const chat of form.querySelectorAll("[data-folds] formside-chat")) chat.setAttribute("display", NARROW.matches ? "floating" : "inline");
    form.querySelectorAll("formside-chat[display=floating]").forEach((chat, index) => chat.style.setProperty("--launcher-index", index));
  }

  /** The notice of new suggestions is above the fields, and so often out of a phone's view. */
  function pointToSuggestions() {
    const before = suggestions;
    suggestions = countSuggestions();
    const notice = form.querySelector("#review [id^=found-] > span");
    const isNews = suggestions > before && [null, "prompt", "response"].includes(command); // not an undo, or another step
    if (!NARROW.matches || !notice || !isNews) return;
    if (document.activeElement.matches("formside-chat")) notice.scrollIntoView({ block: "center" }); // for when the chat closes
    else if (notice.getBoundingClientRect().top < 0) showToast(notice.innerText);
  }

  liveForm.addEventListener("sending", ({ detail: body }) => (command = body.get("do")));
  liveForm.addEventListener("rendered", () => (fold(), pointToSuggestions()));
  NARROW.addEventListener("change", fold);
  fold();
}
