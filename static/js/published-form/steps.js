// Gives each step of a form an entry in the browser's history, so that Back goes to the step before.

export function setUpSteps(liveForm) {
  const currentStep = () => ({ page: liveForm.effects.page });
  let traversals = 0; // under way

  history.replaceState(currentStep(), "");
  liveForm.addEventListener("rendered", () => {
    const isNewStep = !traversals && !liveForm.isClosed && currentStep().page !== history.state?.page;
    if (isNewStep) history.pushState(currentStep(), "");
  });
  addEventListener("popstate", async ({ state }) => {
    if (!state?.page) return;
    if (liveForm.isClosed) return history.back(); // a submitted form has no steps
    traversals++;
    await liveForm.send({ do: "go-to", page: state.page });
    if (!--traversals) history.replaceState(currentStep(), "");
  });
}
