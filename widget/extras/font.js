// Fetches a brand's font, unless the page has it already.

const WEIGHTS = { regular: "400", bold: "500 700" };

export function loadFont(font, family) {
  if ([...document.fonts].some((each) => each.family === family)) return;
  // As bytes, since a host's policy allows our server to be fetched from, but perhaps not as a source of fonts.
  for (const [file, weight] of Object.entries(WEIGHTS)) {
    fetch(new URL(`../fonts/${font}-${file}.woff2`, import.meta.url))
      .then(async (response) => document.fonts.add(await new FontFace(family, await response.arrayBuffer(), { weight }).load()))
      .catch(() => {}); // the device's own font stays
  }
}
