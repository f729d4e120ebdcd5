// Sends the user's decisions on proposals through the form.

import { toChatError } from "./chats.js";

export function setUpProposals(liveForm) {
  // One request stores both the decision and the values, so the card and the form cannot disagree.
  liveForm.form.addEventListener("formside-decision", ({ target, detail }) => {
    const { message, decision, positions } = detail;
    const command = { do: "decide", control: target.getAttribute("control"), message, decision: JSON.stringify({ decision, positions }) };
    detail.reply = liveForm.send(command).then((problem) => {
      if (problem) throw toChatError(problem);
      return liveForm.effects.decided;
    });
  });

  // A decision that was made in a field shows on the chat's card too.
  liveForm.addEventListener("rendered", () => {
    if (!liveForm.effects.decided) return;
    for (const chat of liveForm.form.querySelectorAll("formside-chat")) chat.dispatchEvent(new Event("formside-decided"));
  });
}
