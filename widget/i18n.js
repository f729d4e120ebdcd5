// Translates interface text. A result of `t` is translated when it is shown, in the language of the window that shows it.

export const catalogues = new Map(); // by language
const requests = new Map(); // by address
export const formLanguages = new Set();
export const parts = ["window"];

/** The language being written: that of `inLanguage`, or else the one that was loaded last. */
export let language = "en";

export class Translatable {
  constructor(text, values) {
    Object.assign(this, { text, values });
  }

  /** The translation, as a list of text and values. A value can be a node. */
  get parts() {
    return (catalogues.get(language)?.[this.text] ?? this.text).split(/%\((\w+)\)s/).map((part, index) => (index % 2 ? this.values[part] : part));
  }

  toString() {
    return this.parts.join("");
  }
}

export const t = (text, values) => new Translatable(text, values);

/** Calls `write`, with all that it translates in the given language. */
export function inLanguage(code, write) {
  const outer = language;
  language = code;
  try {
    return write();
  } finally {
    language = outer;
  }
}

/** Loads a language. Returns its code, English if it has no catalogue, or null if the server was not reached. */
export async function loadLanguage(tag) {
  const code = tag.split("-")[0].toLowerCase();
  if (code === "en") return (language = code);
  if (!catalogues.has(code)) catalogues.set(code, {});
  if ((await Promise.all(parts.map((part) => loadCatalogue(code, part)))).includes(null)) return null;
  return (language = Object.keys(catalogues.get(code)).length ? code : "en");
}

export function addCatalogue(part) {
  parts.push(part);
  return Promise.all([...catalogues.keys()].map((code) => loadCatalogue(code, part)));
}

export async function loadCatalogue(code, part) {
  const { href } = new URL(`catalogues/${encodeURIComponent(code)}/${part}${formLanguages.has(code) ? "?of-form" : ""}`, import.meta.url);
  if (!requests.has(href)) requests.set(href, fetch(href).then((response) => (response.ok ? response.json() : null)).catch(() => null));
  const loaded = await requests.get(href);
  if (loaded) catalogues.set(code, { ...loaded, ...catalogues.get(code) }); // a form's own words stay
  else requests.delete(href);
  return loaded;
}
