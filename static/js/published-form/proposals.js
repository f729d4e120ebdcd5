// Sends the user's decisions on proposals through the form, and shows a quote's page beside the file that it is from.

const SIDE_BY_SIDE = matchMedia("(width > 900px)");

export function setUpProposals(liveForm) {
  // One request stores both the decision and the values, so the card and the form cannot disagree.
  liveForm.form.addEventListener("formside-decision", ({ target, detail }) => {
    const { message, decision, positions } = detail;
    const command = { do: "decide", control: target.getAttribute("control"), message, decision: JSON.stringify({ decision, positions }) };
    detail.reply = liveForm.send(command).then((problem) => {
      if (problem) throw Object.assign(new Error(problem.detail), { code: problem.code ?? "unreachable" });
      return liveForm.effects.decided;
    });
  });

  liveForm.form.addEventListener("formside-evidence", (event) => {
    const thumbnail = liveForm.form.querySelector(`document-thumbnail[document="${event.detail.document}"]`);
    const isCovered = event.target.shadowRoot.querySelector(":modal");
    if (!thumbnail?.checkVisibility() || !SIDE_BY_SIDE.matches || isCovered) return;
    event.preventDefault();
    event.detail.view.onclick = (click) => click.stopPropagation();
    thumbnail.querySelector(".page")?.remove();
    thumbnail.append(event.detail.view);
  });
}
