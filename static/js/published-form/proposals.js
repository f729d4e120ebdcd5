// Puts the values that the user accepted into the form, and shows a quote's page beside the file that it is from.

const SIDE_BY_SIDE = matchMedia("(width > 900px)");

export function setUpProposals(liveForm) {
  liveForm.form.addEventListener("formside-proposal", ({ detail }) => liveForm.send({ do: "proposal", proposed: JSON.stringify(detail.values) }));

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
