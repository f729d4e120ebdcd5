// <form-image>, the picture of an image control. It is fetched by script, since a visitor has a token and no session.

import { fetchObjectUrl } from "../document-viewer.js";

const urls = new Map(); // by document, since a repeat can show one many times

customElements.define(
  "form-image",
  class extends HTMLElement {
    static observedAttributes = ["document", "alt"];
    // In a shadow root, where no redraw takes its address away. Until it has one, it shows its alternative text.
    #picture = this.attachShadow({ mode: "open" }).appendChild(Object.assign(new Image(), { part: "picture" }));

    async attributeChangedCallback(name, _before, value) {
      if (name === "alt") return (this.#picture.alt = value);
      if (!urls.has(value)) urls.set(value, fetchObjectUrl(value, "/pages/1"));
      const url = await urls.get(value).catch(() => void urls.delete(value));
      if (url && value === this.getAttribute("document")) this.#picture.src = url;
    }
  },
);
