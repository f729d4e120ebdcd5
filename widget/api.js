// The API client of one user. It learns whose each token is before it uses it, so it never sends anything as someone else.

import { ApiError, send } from "./http.js";

export class ApiClient {
  language = "en";
  user; // { id, expiresIn, preferences }, once the server has said
  #tokens;
  #signal;
  #onUserGone;
  #checked; // { token, done }
  #isVisitor;

  /** `onUserGone(isReplaced)` is called if the user's token has ended, or is another user's. It must abort `signal`. */
  constructor(tokens, signal, onUserGone) {
    this.#tokens = tokens;
    this.#signal = signal;
    this.#onUserGone = onUserGone;
  }

  token() {
    return this.#withToken((token) => token);
  }

  /** Asks again who the user is. A token can have ended, and another tab can have changed a member's cookie. */
  identify() {
    this.#checked = null;
    return this.#withToken(() => this.user);
  }

  request(...request) {
    return this.#withToken((token) => send({ token, language: this.language }, ...request));
  }

  async json(...request) {
    return (await this.request(...request)).json();
  }

  async #withToken(action) {
    const attempt = async (token) => (await this.#check(token), action(token));
    try {
      this.#refuseIfEnded();
      const token = await this.#tokens.get(this.language);
      return await attempt(token).catch(async (error) => {
        if (error.status !== 401 || this.#signal.aborted) throw error;
        const current = await this.#tokens.get(this.language);
        if (current !== token) return attempt(current);
        if (!this.#tokens.canRenew) throw error;
        return attempt(await this.#tokens.renew(this.language));
      });
    } catch (error) {
      if (this.user && !this.#signal.aborted && (error.status === 401 || error.code === "no_token")) this.#onUserGone(false);
      throw error;
    }
  }

  async #check(token) {
    if (!this.#checked || this.#checked.token !== token) this.#checked = { token, done: this.#loadUser(token) };
    await this.#checked.done.catch((error) => {
      this.#checked = null;
      throw error;
    });
    this.#refuseIfEnded();
  }

  async #loadUser(token) {
    const isVisitor = this.#tokens.isForVisitor;
    const user = await (await send({ token, language: this.language }, "GET", "chat-user")).json();
    this.#refuseIfEnded();
    // A visitor whose token has ended gets a new id, but is the same person.
    if (this.user && this.user.id !== user.id && !(isVisitor && this.#isVisitor)) return this.#onUserGone(true);
    this.user = user;
    this.#isVisitor = isVisitor;
  }

  #refuseIfEnded() {
    if (this.#signal.aborted) throw new ApiError({ status: 401, code: "unauthenticated", detail: "This user has left." });
  }
}
