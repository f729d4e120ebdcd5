// Interface text. `t` gives a phrase, which is translated when it is shown, and again when the language changes.

let catalogue = {};
let wanted = "en";
const parts = ["window"];
export let language = "en";
export const languages = new EventTarget();

export class Phrase {
  constructor(text, values) {
    Object.assign(this, { text, values });
  }

  /** Text, with the values in their places. A value can be a node. */
  get parts() {
    return (catalogue[this.text] ?? this.text).split(/%\((\w+)\)s/).map((part, index) => (index % 2 ? this.values[part] : part));
  }

  toString() {
    return this.parts.join("");
  }
}

export const t = (text, values) => new Phrase(text, values);

export async function useLanguage(tag) {
  const mine = tag.split("-")[0].toLowerCase();
  if (mine === wanted && mine === language) return;
  wanted = mine;
  const found = await Promise.all(parts.map((part) => load(mine, part)));
  if (found.includes(null) || mine !== wanted) return;
  const before = language;
  catalogue = Object.assign(mine === before ? catalogue : {}, ...found);
  language = Object.keys(catalogue).length ? mine : "en";
  if (language !== before) languages.dispatchEvent(new Event("change"));
}

export async function addCatalogue(part) {
  parts.push(part);
  const mine = wanted;
  const found = await load(mine, part);
  if (mine === wanted) Object.assign(catalogue, found);
}

async function load(name, part) {
  if (name === "en") return {};
  const response = await fetch(new URL(`catalogues/${encodeURIComponent(name)}/${part}`, import.meta.url)).catch(() => null);
  return response?.ok ? response.json() : null;
}
