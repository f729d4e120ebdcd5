// The messages on screen. Only what has changed is drawn again.

import { button, element, iconButton } from "./dom.js";
import { PARTS } from "./extras.js";
import { drawMarkdown, patch } from "./markdown.js";
import { t } from "./text.js";

export class Transcript {
  #list = element("div", { className: "list" }, dots());
  #scroller = element("div", { className: "scroller", role: "region", tabIndex: 0, ariaLabel: t("Conversation") }, this.#list);
  #jump = iconButton("down", t("Jump to the end"), () => this.toEnd(), "jump");
  #welcome = element("p", { className: "text plain" });
  #suggestions = element("div", { className: "suggestions" });
  #views = new Map(); // by message id
  #conversation;
  #chat;
  element = element("div", { className: "transcript" }, this.#scroller, this.#jump);

  constructor(chat) {
    this.#chat = chat;
    const box = this.#scroller;
    let top = 0;
    this.#jump.hidden = true;
    box.onscroll = () => {
      const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 4;
      if (isAtEnd || box.scrollTop < top) this.#jump.hidden = isAtEnd;
      top = box.scrollTop;
    };
    const growth = new ResizeObserver(() => this.#jump.hidden && this.toEnd());
    for (const each of [box, this.#list]) growth.observe(each);
  }

  draw() {
    const { opening, state } = this.#chat.session;
    if (this.#conversation !== opening.id) {
      this.#conversation = opening.id;
      this.#views.clear();
      this.#suggestions.replaceChildren(...opening.suggestions.map((text) => button(text, () => this.#chat.sendInstead(text))));
      this.#list.replaceChildren(this.#welcome, this.#suggestions);
    }
    patch(this.#welcome, [new Text(opening.welcome)]);
    this.#suggestions.hidden = state.messages.length > 0;
    for (const message of state.messages) this.#draw(message, message === state.messages.at(-1));
  }

  textOf(message) {
    return this.#views.get(message.id).body.innerText;
  }

  toEnd() {
    if (this.#jump.matches(":focus")) this.#scroller.focus();
    this.#jump.hidden = true;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }

  stopLoading() {
    if (!this.#conversation) this.#list.replaceChildren();
  }

  #draw(message, isLast) {
    const view = this.#views.get(message.id) ?? this.#add(message);
    const isRunning = message.state === "running";
    const changed = (name, mark) => view.marks[name] !== mark && ((view.marks[name] = mark), true);
    if (changed("text", message.text + isRunning)) {
      if (view.isMarkdown) drawMarkdown(view.body, message.text, isRunning);
      else patch(view.body, message.text ? [new Text(message.text)] : []);
    }
    if (changed("reasoning", message.reasoning)) patch(view.thoughts, [new Text(message.reasoning)]);
    view.reasoning.hidden = !message.reasoning;
    view.dots.hidden = !isRunning || Boolean(message.text) || message.tools.some(({ state }) => state === "awaitingApproval");
    PARTS.forEach(({ needs, load }, index) => {
      const data = needs(message, isLast);
      if (!changed(index, data ? JSON.stringify(data) : undefined)) return;
      load().then(({ draw }) => draw(view.parts[index], message, this.#chat), () => delete view.marks[index]);
    });
  }

  #add({ id, role }) {
    const isMarkdown = role === "assistant" && this.#chat.session.opening.responseFormat === "html";
    const view = { isMarkdown, marks: {}, dots: dots(), parts: PARTS.map(() => element("div", { className: "part" })) };
    view.body = element("div", { className: isMarkdown ? "text" : "text plain" });
    view.thoughts = element("p", { className: "plain" });
    view.reasoning = element("details", {}, element("summary", { says: t("Reasoning") }), view.thoughts);
    const speaker = element("span", { className: "unseen", says: role === "user" ? t("You:") : t("Copilot:") });
    this.#list.append(element("div", { className: `message ${role}` }, speaker, view.reasoning, view.body, ...view.parts, view.dots));
    this.#views.set(id, view);
    return view;
  }
}

function dots() {
  return element("p", { className: "dots", role: "img", ariaLabel: t("Please wait") }, element("i"), element("i"), element("i"));
}
