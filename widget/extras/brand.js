// Gives the window the font and the corners of its form's brand. The colours come with its style.

const WEIGHTS = { regular: "400", bold: "500 700" };

export function mount({ session, frame }) {
  const { font, radius, cardRadius } = session.opening.brand;
  const { style } = frame.element;
  style.setProperty("--designed-radius", `${radius}px`);
  style.setProperty("--designed-card-radius", `${cardRadius}px`);
  if (!font) return;
  const family = `formside-${font}`;
  style.setProperty("--designed-font", `${family}, system-ui, sans-serif`);
  style.fontVariantNumeric = "lining-nums";
  if ([...document.fonts].some((each) => each.family === family)) return;
  // As bytes, since a host's policy allows our server to be fetched from, but perhaps not as a source of fonts.
  for (const [file, weight] of Object.entries(WEIGHTS)) {
    fetch(new URL(`../fonts/${font}-${file}.woff2`, import.meta.url))
      .then(async (response) => document.fonts.add(await new FontFace(family, await response.arrayBuffer(), { weight }).load()))
      .catch(() => {}); // the device's own font stays
  }
}
