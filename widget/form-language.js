// Shows a window in the language of its form. Only a form that has languages of its own loads this.

import { catalogues, formLanguages, loadCatalogue, parts } from "./i18n.js";

/** The window's words and the designer's come with the chat's settings. Those of the extras are loaded. */
export async function showInFormLanguage({ session, frame }, showIn) {
  const { tag, direction, words } = session.opening.language;
  formLanguages.add(tag);
  catalogues.set(tag, { ...catalogues.get(tag), ...words });
  await Promise.all(parts.slice(1).map((part) => loadCatalogue(tag, part)));
  if (session.opening.language?.tag !== tag) return;
  for (const code of ["und", tag]) showIn(code); // the words can change while the tag stays
  frame.element.dir = direction;
}
