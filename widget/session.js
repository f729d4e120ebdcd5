// One conversation: opens or resumes it, sends prompts, and streams answers.
// The views of one chat, in any tab, keep its id and draft under one key, and tell each other of changes.
// An agent has many conversations. A view that names one stays on it, and the others show the one that was used last.

import { API_URL, ApiClient } from "./api.js";
import { setLanguage } from "./i18n.js";
import { applyEvent, emptyState } from "./state.js";
import { readStored, writeStored } from "./storage.js";
import { streamEvents } from "./stream.js";

const backOff = (failures) => new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 5000)));

let openQueue = Promise.resolve(); // views open one at a time, so that two of one chat share a conversation

/** Emits `conversation`, `change`, `draft`, `prompt`, `end` and `error`. */
export class Session extends EventTarget {
  opening = null; // the conversation's id and settings
  preferences = {};
  state = emptyState();
  isSending = false;
  isDisconnected = false;
  pendingSaves = Promise.resolve(); // of settings; a prompt waits for them
  #host;
  #target;
  #isPinned;
  #storageKey;
  #channel;
  #stored = {}; // { id, scope, draft, unsent, awaited }
  #awaitedRun; // the run that this view started, until its end is emitted
  #stream;

  constructor(host) {
    super();
    this.#host = host;
    this.client = new ApiClient(host);
  }

  get path() {
    return `conversations/${this.opening.id}`;
  }

  get draft() {
    return this.#stored.draft ?? "";
  }

  set draft(draft) {
    this.#store({ draft }, "draft");
  }

  get isRunning() {
    return this.state.run?.state === "running" || Boolean(this.#awaitedRun && !this.#answerOf(this.#awaitedRun));
  }

  open() {
    if (!this.#target) this.#readAttributes();
    return (openQueue = openQueue.catch(() => {}).then(async () => (await this.resume()) || this.#createConversation(Boolean(this.opening) && !this.isSending)));
  }

  /** Shows the stored conversation if it is this user's, and returns whether it did. */
  async resume(stored = this.#isPinned ? this.#stored : readStored(this.#storageKey)) {
    const read = (path) => this.client.json("GET", path).catch(ignoreNotFound);
    const before = this.preferences.language;
    this.preferences = await read("preferences");
    const { language } = this.preferences;
    if (language && language !== before) await setLanguage(this.#host.lang || language);
    if (!stored?.id || stored.scope !== this.#stored.scope) return false;
    const [snapshot, opening] = await Promise.all([`conversations/${stored.id}`, `conversations/${stored.id}/opening`].map(read));
    if (!snapshot || !opening) return false;
    const isSame = opening.id === this.opening?.id;
    if (!this.opening) this.#awaitedRun = stored.awaited; // it may have ended while the page was closed
    if (!isSame) this.#stored = { ...stored, draft: (!this.opening && this.draft) || stored.draft };
    if (!isSame && this.#isPinned) this.#store({});
    this.#show(opening, isSame && snapshot.sequence < this.state.sequence ? this.state : snapshot);
    return true;
  }

  /** Sends a prompt. It keeps its clientId until the server accepts it, so no retry sends it twice. */
  async send(prompt) {
    this.isSending = true;
    try {
      if (!this.opening) await this.open();
      await this.pendingSaves;
      const fingerprint = JSON.stringify(prompt);
      const clientId = this.#stored.unsent?.mark === fingerprint ? this.#stored.unsent.clientId : crypto.getRandomValues(new Uint32Array(4)).join("-");
      this.#store({ unsent: { mark: fingerprint, clientId } }, "draft");
      const post = async () => this.#post({ ...prompt, clientId, values: await this.values() });
      const { run } = (await post().catch(ignoreNotFound)) ?? (await this.open().then(post));
      this.#awaitedRun = run;
      this.#store({ unsent: null, awaited: run });
      this.#emit("prompt", prompt);
    } finally {
      this.isSending = false;
      this.#onChange();
    }
  }

  /** Returns the form's values from the host page. */
  async values() {
    const { values } = this.#host;
    return typeof values === "function" ? values() : values;
  }

  async clear() {
    if (this.opening && !this.#target.agent) await this.client.request("DELETE", this.path).catch(ignoreNotFound);
    await this.#createConversation();
  }

  /** Makes the other views reload, after a change that has no event. */
  notifyOtherViews() {
    this.#channel.postMessage(["all"]);
  }

  stopStreaming() {
    this.#stream?.abort();
    this.#stream = null;
  }

  // Not when the element is made, since a framework may put it in the page before it sets its attributes.
  #readAttributes() {
    const attributes = Object.fromEntries([...this.#host.attributes].map(({ name, value }) => [name, value || undefined]));
    const { workspace = "default", form, control, version, scope, agent, provider, conversation } = attributes;
    this.#target = { form, control, version: Number(version) || version, agent, provider };
    this.#storageKey = `formside:${[API_URL, workspace, agent ?? form, control, version === "draft", !scope]}`;
    this.#isPinned = Boolean(conversation);
    const last = readStored(this.#storageKey);
    Object.assign(this.#stored, conversation && last?.id === conversation ? last : { scope, id: conversation === "new" ? null : conversation });
    this.#channel = new BroadcastChannel(this.#storageKey);
    this.#channel.onmessage = ({ data }) => this.#host.isConnected && this.#onBroadcast(data);
  }

  async #post(body, failures = 0) {
    this.#startStreaming(); // at the same time, so that the first word waits for no handshake
    try {
      return await this.client.json("POST", `${this.path}/messages`, body);
    } catch (error) {
      if (error.status || failures === 2) throw error;
      await backOff(failures);
      return this.#post(body, failures + 1);
    }
  }

  async #createConversation(mayBeAnotherUser) {
    const opening = await this.client.json("POST", "conversations", { ...this.#target, values: { ...(await this.values()), conversations: {} } });
    this.#store({ id: opening.id, unsent: null, awaited: null, draft: mayBeAnotherUser ? "" : this.draft });
    this.#show(opening, emptyState());
  }

  #store(changes, topic = "all") {
    Object.assign(this.#stored, changes);
    if (!this.#stored.id) return;
    writeStored(this.#storageKey, this.#stored);
    this.#channel.postMessage([topic, this.#stored]);
  }

  #onBroadcast([topic, stored]) {
    if (stored && stored.id === this.#stored.id) {
      this.#stored = stored;
      this.#emit("draft");
    } else if (stored && this.#isPinned) return;
    if (topic === "all" && this.opening) this.resume(stored).catch(() => {});
  }

  #show(opening, state) {
    const isNew = opening.id !== this.opening?.id;
    if (this.opening && isNew) {
      this.stopStreaming();
      this.#awaitedRun = null;
    }
    Object.assign(this, { opening, state });
    if (isNew) this.#emit("conversation", { id: opening.id });
    this.#emit("draft");
    this.#onChange();
  }

  #answerOf(run) {
    return this.state.messages.findLast(({ id, role }) => role === "assistant" && id.startsWith(run));
  }

  // It streams only while an answer is coming, so an idle page costs the server nothing.
  #onChange() {
    if (this.isRunning) this.#startStreaming();
    else if (!this.isSending) this.stopStreaming();
    this.isDisconnected &&= Boolean(this.#stream);
    this.#emit("change");
    if (!this.#awaitedRun || this.isRunning) return;
    const answer = this.#answerOf(this.#awaitedRun);
    this.#awaitedRun = null;
    this.#store({ awaited: null }, "draft");
    this.#emit("end", answer);
  }

  async #startStreaming() {
    if (this.#stream) return;
    const { signal } = (this.#stream = new AbortController());
    for (let failures = 0; !signal.aborted; await backOff(failures++)) {
      try {
        await streamEvents(this.client, this.path, this.state.sequence, signal, (events) => {
          const isInOrder = events.every((event) => applyEvent(this.state, event));
          this.isDisconnected = false;
          failures = 0;
          this.#onChange();
          return isInOrder;
        });
      } catch (error) {
        if (signal.aborted) return;
        this.isDisconnected = error.isRetryable;
        if (!error.isRetryable) this.stopStreaming();
        if (!error.isRetryable && !this.isSending) this.#emit("error", error);
        this.#emit("change");
      }
    }
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

function ignoreNotFound(error) {
  if (error.code !== "conversation_not_found") throw error;
}
