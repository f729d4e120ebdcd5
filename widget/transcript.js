// The list of messages. Only what has changed is rendered again.

import { button, element, iconButton, setProps } from "./dom.js";
import { MESSAGE_EXTRAS } from "./extras.js";
import { t } from "./i18n.js";
import { patchChildren, renderMarkdown } from "./markdown.js";

export class Transcript {
  #list = element("div", { className: "list" }, loadingDots());
  #scroller = element("div", { className: "scroller", role: "region", tabIndex: 0, ariaLabel: t("Conversation") }, this.#list);
  #jumpButton = iconButton("down", t("Jump to the end"), () => this.scrollToEnd(), "jump");
  #welcome = element("p", { className: "text plain", dir: "auto" });
  #suggestions = element("div", { className: "suggestions" });
  #views = new Map(); // by message id
  #conversation;
  #chat;
  element = element("div", { className: "transcript" }, this.#scroller, this.#jumpButton);

  constructor(chat) {
    this.#chat = chat;
    const box = this.#scroller;
    let top = 0;
    this.#jumpButton.hidden = true;
    box.onscroll = () => {
      const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 4;
      if (isAtEnd || box.scrollTop < top) this.#jumpButton.hidden = isAtEnd;
      top = box.scrollTop;
    };
    const resizeObserver = new ResizeObserver(() => this.#jumpButton.hidden && this.scrollToEnd());
    for (const each of [box, this.#list]) resizeObserver.observe(each);
  }

  render() {
    const { opening, state } = this.#chat.session;
    if (this.#conversation !== opening.id) {
      this.#conversation = opening.id;
      this.#views.clear();
      this.#suggestions.replaceChildren(...opening.suggestions.map((text) => setProps(button(text, () => this.#chat.sendFromButton(text)), { dir: "auto" })));
      this.#list.replaceChildren(this.#welcome, this.#suggestions);
    }
    patchChildren(this.#welcome, [new Text(opening.welcome)]);
    this.#suggestions.hidden = state.messages.length > 0;
    for (const message of state.messages) this.#renderMessage(message, message === state.messages.at(-1));
  }

  textOf(message) {
    return this.#views.get(message.id).body.innerText;
  }

  scrollToEnd() {
    if (this.#jumpButton.matches(":focus")) this.#scroller.focus();
    this.#jumpButton.hidden = true;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }

  stopLoading() {
    if (!this.#conversation) this.#list.replaceChildren();
  }

  #renderMessage(message, isLast) {
    const view = this.#views.get(message.id) ?? this.#addMessage(message);
    const isRunning = message.state === "running";
    const hasChanged = (name, value) => view.rendered[name] !== value && ((view.rendered[name] = value), true);
    if (hasChanged("text", message.text + isRunning)) {
      if (view.isMarkdown) renderMarkdown(view.body, message.text, isRunning);
      else patchChildren(view.body, message.text ? [new Text(message.text)] : []);
    }
    if (hasChanged("reasoning", message.reasoning)) patchChildren(view.reasoningText, [new Text(message.reasoning)]);
    view.reasoning.hidden = !message.reasoning;
    view.dots.hidden = !isRunning || Boolean(message.text) || message.tools.some(({ state }) => state === "awaitingApproval");
    MESSAGE_EXTRAS.forEach(({ needs, load }, index) => {
      const data = needs(message, isLast);
      if (!hasChanged(index, data ? JSON.stringify(data) : undefined)) return;
      load().then(({ render }) => render(view.parts[index], message, this.#chat), () => delete view.rendered[index]);
    });
  }

  #addMessage({ id, role }) {
    const isMarkdown = role === "assistant" && this.#chat.session.opening.responseFormat === "html";
    const view = { isMarkdown, rendered: {}, dots: loadingDots(), parts: MESSAGE_EXTRAS.map(() => element("div", { className: "part" })) };
    view.body = element("div", isMarkdown ? { className: "text" } : { className: "text plain", dir: "auto" });
    view.reasoningText = element("p", { className: "plain", dir: "auto" });
    view.reasoning = element("details", {}, element("summary", { content: t("Reasoning") }), view.reasoningText);
    const speaker = element("span", { className: "unseen", content: role === "user" ? t("You:") : t("Copilot:") });
    this.#list.append(element("div", { className: `message ${role}` }, speaker, view.reasoning, view.body, ...view.parts, view.dots));
    this.#views.set(id, view);
    return view;
  }
}

function loadingDots() {
  return element("p", { className: "dots", role: "img", ariaLabel: t("Please wait") }, element("i"), element("i"), element("i"));
}
