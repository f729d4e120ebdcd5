// Translates interface text. A result of `t` is translated when it is shown, and again when the language changes.

let catalogue = {};
let requested = "en";
const parts = ["window"];
export let language = "en";
export const languageEvents = new EventTarget();

export class Translatable {
  constructor(text, values) {
    Object.assign(this, { text, values });
  }

  /** The translation, as a list of text and values. A value can be a node. */
  get parts() {
    return (catalogue[this.text] ?? this.text).split(/%\((\w+)\)s/).map((part, index) => (index % 2 ? this.values[part] : part));
  }

  toString() {
    return this.parts.join("");
  }
}

export const t = (text, values) => new Translatable(text, values);

export async function setLanguage(tag) {
  const code = tag.split("-")[0].toLowerCase();
  if (code === requested && code === language) return;
  requested = code;
  const loaded = await Promise.all(parts.map((part) => fetchCatalogue(code, part)));
  if (loaded.includes(null) || code !== requested) return;
  const previous = language;
  catalogue = Object.assign(code === previous ? catalogue : {}, ...loaded);
  language = Object.keys(catalogue).length ? code : "en";
  if (language !== previous) languageEvents.dispatchEvent(new Event("change"));
}

export async function addCatalogue(part) {
  parts.push(part);
  const code = requested;
  const loaded = await fetchCatalogue(code, part);
  if (code === requested) Object.assign(catalogue, loaded);
}

async function fetchCatalogue(name, part) {
  if (name === "en") return {};
  const response = await fetch(new URL(`catalogues/${encodeURIComponent(name)}/${part}`, import.meta.url)).catch(() => null);
  return response?.ok ? response.json() : null;
}
