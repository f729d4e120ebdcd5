// Finds an element's token: its attribute, what its `getToken` gave, or an anonymous visitor's. A member has none.

import { API_URL, ApiError, send } from "./http.js";
import { readStored, writeStored } from "./storage.js";

export class TokenSource {
  #host;
  #fromHost; // { token, getToken }: it replaces the attribute, which has expired
  #renewal;

  constructor(host) {
    this.#host = host;
  }

  get isForVisitor() {
    return !(this.#host.getAttribute("token") || this.#host.getToken || this.#host.hasAttribute("signed-in"));
  }

  get canRenew() {
    return Boolean(this.#host.getToken) || this.isForVisitor;
  }

  async get(language) {
    if (this.#fromHost && this.#fromHost.getToken === this.#host.getToken) return this.#fromHost.token;
    const attribute = this.#host.getAttribute("token");
    if (attribute) return attribute;
    if (this.#host.hasAttribute("signed-in")) return null;
    return (this.isForVisitor && readStored(this.#visitorKey)) || this.renew(language);
  }

  renew(language) {
    if (this.#renewal) return this.#renewal;
    const isCurrent = () => this.#renewal === renewal;
    const renewal = (this.isForVisitor ? this.#admitVisitor(language) : this.#askHost(isCurrent))
      .then((token) => (isCurrent() ? token : this.get(language)))
      .finally(() => isCurrent() && (this.#renewal = null));
    return (this.#renewal = renewal);
  }

  /** Forgets what `getToken` gave, or is about to give, since the page may have another user now. */
  forget() {
    this.#fromHost = this.#renewal = null;
  }

  /** Makes the next user of this browser a new visitor. */
  forgetVisitor() {
    writeStored(this.#visitorKey, null);
  }

  get #formRef() {
    return { workspace: this.#host.getAttribute("workspace") ?? "default", form: this.#host.getAttribute("form") };
  }

  get #visitorKey() {
    return `formside:visitor:${API_URL}:${Object.values(this.#formRef)}`;
  }

  async #admitVisitor(language) {
    const before = readStored(this.#visitorKey);
    const response = await send({ language }, "POST", "visitor-tokens", this.#formRef).catch((error) => {
      if (error.code === "not_found") error.detail += " A form that is only for members needs a token.";
      throw error;
    });
    const { token } = await response.json();
    const stored = readStored(this.#visitorKey);
    if (stored && stored !== before) return stored; // another element was admitted meanwhile, and they are one visitor
    writeStored(this.#visitorKey, token);
    return token;
  }

  async #askHost(isCurrent) {
    const { getToken } = this.#host;
    try {
      const token = await this.#host.getToken();
      if (token && isCurrent()) this.#fromHost = { token, getToken };
      return token;
    } catch (cause) {
      throw new ApiError({ code: "no_token", detail: `getToken failed: ${cause}` });
    }
  }
}
