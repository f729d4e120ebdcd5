// Interface text in the page's language. `t` marks it for the same catalogues as the server's.

let catalogue = {};

export const t = (text) => catalogue[text] ?? text;

export async function loadCatalogue() {
  const language = document.documentElement.lang.split("-")[0] || "en";
  if (language === "en") return;
  const response = await fetch(new URL(`catalogues/${language}`, import.meta.url)).catch(() => null);
  if (response?.ok) catalogue = await response.json();
}
