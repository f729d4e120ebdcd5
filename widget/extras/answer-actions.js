// The buttons under a finished answer: copy, rate with a comment, and answer again.

import { button, element, iconButton, ICONS, setProps } from "../dom.js";
import { addStyles } from "../styles.js";
import { copyButton } from "./copy-button.js";
import { t } from "./i18n.js";

ICONS.good = "M7 10v12M15 5.9 14 10h5.8a2 2 0 0 1 1.9 2.6l-2.3 8a2 2 0 0 1-1.9 1.4H4a2 2 0 0 1-2-2v-8a2 2 0 0 1 2-2h2.8a2 2 0 0 0 1.8-1.1L12 2a3.1 3.1 0 0 1 3 3.9";
ICONS.bad = "M17 14V2M9 18.1 10 14H4.2a2 2 0 0 1-1.9-2.6l2.3-8A2 2 0 0 1 6.5 2H20a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-2.8a2 2 0 0 0-1.8 1.1L12 22a3.1 3.1 0 0 1-3-3.9";
ICONS.again = "M3 12a9 9 0 0 1 9-9 9.75 9.75 0 0 1 6.74 2.74L21 8M21 3v5h-5M21 12a9 9 0 0 1-9 9 9.75 9.75 0 0 1-6.74-2.74L3 16M8 16H3v5";

addStyles(`
.actions { display: flex; margin: -4px -6px; }
.actions .icon { width: 28px; height: 28px; }
.actions svg { width: 15px; height: 15px; }
.actions [aria-pressed=true] { color: var(--link); background: var(--shade); }
.comment { display: grid; gap: 8px; }
.comment textarea { min-height: 56px; padding: 6px 10px; border: 1px solid var(--edge); border-radius: 7px; }
`);

const MAX_COMMENT = 2000;

const instances = new WeakMap(); // by box

export function render(box, message, chat) {
  if (!instances.has(box)) instances.set(box, new AnswerActions(box, message, chat));
  instances.get(box).update(message);
}

class AnswerActions {
  #thumbs = {
    up: iconButton("good", t("Good answer"), () => this.#rate("up")),
    down: iconButton("bad", t("Bad answer"), () => this.#rate("down")),
  };
  #retryButton = iconButton("again", t("Answer again"), () => this.#retry());
  #commentBox = element("div", { className: "part" });
  #message;
  #chat;

  constructor(box, message, chat) {
    this.#chat = chat;
    const copy = copyButton(t("Copy the answer"), message.text);
    box.append(element("div", { className: "actions" }, copy, this.#thumbs.up, this.#thumbs.down, this.#retryButton), this.#commentBox);
  }

  update(message) {
    this.#message = message;
    for (const [rating, thumb] of Object.entries(this.#thumbs)) thumb.ariaPressed = message.feedback?.rating === rating;
    this.#retryButton.hidden = message.id !== this.#chat.session.state.messages.at(-1)?.id;
  }

  #retry() {
    const { text, attachments } = this.#chat.session.state.messages.at(-2);
    this.#chat.sendFromButton(text, attachments);
  }

  async #rate(rating) {
    const { feedback } = this.#message;
    if (feedback?.rating !== rating && !(await this.#save({ rating }))) return;
    const label = t("Add a comment, if you like");
    const field = element("textarea", { dir: "auto", ariaLabel: label, placeholder: label, maxLength: MAX_COMMENT, value: this.#message.feedback.comment ?? "" });
    const close = (...replacement) => {
      this.#thumbs[rating].focus();
      this.#commentBox.replaceChildren(...replacement);
    };
    const submit = async () => {
      const comment = field.value.trim();
      if (!comment || (await this.#save({ rating, comment }))) close(element("p", { className: "notice", role: "alert", content: t("Thank you for your feedback.") }));
    };
    const form = element("div", { className: "comment" }, field, element("div", { className: "row" }, button(t("Save the comment"), submit), button(t("Cancel"), () => close())));
    this.#commentBox.replaceChildren(setProps(form, {
      onkeydown(event) {
        if (event.key !== "Escape") return;
        event.preventDefault();
        event.stopPropagation();
        close();
      },
    }));
    field.focus();
  }

  #save(feedback) {
    const { session } = this.#chat;
    return this.#chat.attempt(async () => {
      await session.client.request("PUT", `${session.path}/messages/${this.#message.id}/feedback`, feedback);
      this.update(Object.assign(session.state.messages.find(({ id }) => id === this.#message.id), { feedback }));
      session.notifyOtherViews();
    });
  }
}
