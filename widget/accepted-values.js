// The values that a user accepts are added to the element's `values`. They must not go with the next user's messages.

export class AcceptedValues {
  #host;
  #user;
  #values; // the element's `values`, as the last decision left them
  #names = [];

  constructor(host) {
    this.#host = host;
    host.addEventListener("formside-proposal", ({ detail }) => {
      this.#values = host.values;
      this.#names.push(...Object.keys(detail.values));
    });
  }

  /** Takes out what an earlier user accepted, unless the page has set other `values` since. */
  keepOnlyFor(user) {
    if (user === this.#user) return;
    const { values } = this.#host;
    if (values?.controls && values === this.#values) {
      const kept = Object.entries(values.controls).filter(([name]) => !this.#names.includes(name));
      this.#host.values = { ...values, controls: Object.fromEntries(kept) };
    }
    this.#user = user;
    this.#values = null;
    this.#names = [];
  }
}
