// The chat as the designer's Copilot: it tells the designer whenever the proposed change may be another.

import { t } from "./i18n.js";

export function mount(chat) {
  const { session, composer } = chat;
  const describeState = () => `${session.opening.id} ${session.state.run?.id}`;
  let told = session.isRunning ? null : describeState();

  composer.promptForFiles = t("Make a form from what I have attached.");
  // However an answer ends, and in whichever tab it began, it may have proposed something.
  session.addEventListener("change", () => {
    if (session.isRunning || session.isSending || told === describeState()) return;
    told = describeState();
    chat.emit("design");
  });
  chat.emit("design", { isOpening: true }); // an answer may have ended since the page was drawn
}
