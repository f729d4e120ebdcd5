// The Copilot's window in the designer: loads it when it is opened, gives it the chosen provider, and redraws after an answer.

const PROVIDER_KEY = "formside:design-provider";

export function setUpCopilot(liveForm) {
  function connect() {
    const chat = liveForm.form.querySelector("formside-chat");
    if (!chat || chat.values) return;
    const select = document.getElementById("copilot-provider");
    const last = localStorage.getItem(PROVIDER_KEY);
    if ([...select.options].some(({ value }) => value === last)) select.value = last;
    select.addEventListener("change", () => localStorage.setItem(PROVIDER_KEY, select.value));
    chat.values = () => ({ variables: { provider: select.value } });
    import("/widget/formside-chat.js");
  }

  let shownChange;
  function scrollToChange() {
    const change = document.getElementById("change")?.dataset.change;
    const [stage, first] = [document.getElementById("change-scroll"), liveForm.form.querySelector(".marked")];
    if (first && change !== shownChange) stage.scrollTop += first.getBoundingClientRect().top - stage.getBoundingClientRect().top - stage.clientHeight / 3;
    shownChange = change;
  }

  liveForm.addEventListener("rendered", scrollToChange);
  liveForm.form.addEventListener("formside-design", async ({ detail }) => {
    await liveForm.flush();
    // A window that has only just loaded must not wipe out the notice of a decision.
    if (!(detail.isOpening && document.getElementById("change-notice"))) liveForm.send();
  });
  liveForm.addEventListener("rendered", connect);
  connect();
}
