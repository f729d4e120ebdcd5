// The messages on screen. Only what has changed is drawn again.

import { thumbnail } from "./attachments.js";
import { element } from "./dom.js";
import { drawMarkdown } from "./markdown.js";
import { t } from "./text.js";

const PROGRESS = ["model_preparing", "document_reading"]; // notices that are true only for a while

export class Transcript {
  element = element("div", { className: "transcript", role: "region", tabIndex: 0, ariaLabel: t("Conversation") }, dots());
  #conversation;
  #drawn = new Map(); // by message id
  #token;
  #retry;

  constructor(token, retry) {
    this.#token = token;
    this.#retry = retry;
  }

  draw(opening, { messages, run }) {
    const box = this.element;
    const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
    if (this.#conversation !== opening.id) {
      this.#conversation = opening.id;
      this.#drawn.clear();
      box.replaceChildren(element("p", { className: "welcome" }, opening.welcome));
    }
    messages.forEach((message, index) => {
      if (!this.#drawn.has(message.id)) this.#add(message);
      const view = this.#drawn.get(message.id);
      const isLast = index === messages.length - 1;
      if (view.text !== message.text) {
        view.text = message.text;
        if (message.role === "assistant" && opening.responseFormat === "html") drawMarkdown(view.body, message.text);
        else Object.assign(view.body, { className: "plain", textContent: message.text });
      }
      view.reasoning.hidden = !message.reasoning;
      if (view.thoughts.data.length !== message.reasoning.length) view.thoughts.data = message.reasoning;
      const mark = [message.state, message.notices.length, Boolean(message.text), isLast].join();
      if (view.mark !== mark) view.foot.replaceChildren(...this.#foot(message, isLast && run, messages[index - 1]));
      view.mark = mark;
    });
    if (wasAtEnd) this.scrollToEnd();
  }

  textOf(message) {
    return this.#drawn.get(message.id).body.innerText;
  }

  scrollToEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }

  stopLoading() {
    if (!this.#conversation) this.element.replaceChildren();
  }

  #add({ id, role, attachments }) {
    const view = { body: element("div"), foot: element("div"), thoughts: new Text() };
    view.reasoning = element("details", {}, element("summary", {}, t("Reasoning")), element("p", { className: "plain" }, view.thoughts));
    const pictures = attachments.length ? [element("p", { className: "pictures" }, ...attachments.map((each) => thumbnail(this.#token, each)))] : [];
    const speaker = element("span", { className: "unseen" }, role === "user" ? t("You:") : t("Copilot:"));
    this.element.append(element("div", { className: `message ${role}` }, speaker, ...pictures, view.reasoning, view.body, view.foot));
    this.#drawn.set(id, view);
  }

  *#foot(message, run, prompt) {
    const isWaiting = message.state === "running" && !message.text;
    const progress = isWaiting && message.notices.at(-1);
    for (const notice of message.notices) {
      if (!PROGRESS.includes(notice.code) || notice === progress) yield element("p", { className: "notice" }, notice.detail);
    }
    if (isWaiting) yield dots();
    if (message.state === "cancelled") yield element("p", { className: "notice" }, t("Stopped."));
    if (message.state === "failed" || message.state === "interrupted") {
      const cause = element("span", {}, run?.error?.detail ?? t("This answer failed."));
      const again = element("button", { type: "button", onclick: () => this.#retry(prompt) }, t("Try again"));
      yield run ? element("p", { className: "error", role: "alert" }, cause, again) : element("p", { className: "notice" }, cause);
    }
  }
}

function dots() {
  return element("p", { className: "dots", role: "img", ariaLabel: t("Please wait") }, element("i"), element("i"), element("i"));
}
