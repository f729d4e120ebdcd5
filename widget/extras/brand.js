// Gives the window the font and the corners of its form's brand. The colours come with its style.

export function mount({ session, frame }) {
  const { font, radius, cardRadius } = session.opening.brand;
  const { style } = frame.element;
  style.setProperty("--designed-radius", `${radius}px`);
  style.setProperty("--designed-card-radius", `${cardRadius}px`);
  if (!font) return;
  const family = `formside-${font}`;
  style.setProperty("--designed-font", `${family}, system-ui, sans-serif`);
  style.fontVariantNumeric = "lining-nums";
  // The font weighs as much as the window, so it waits for the first answer.
  const loadOnceAnswered = () => {
    if (!session.state.messages.some(({ role, state }) => role === "assistant" && state !== "running")) return;
    session.removeEventListener("change", loadOnceAnswered);
    import("./font.js").then(({ loadFont }) => loadFont(font, family));
  };
  session.addEventListener("change", loadOnceAnswered);
  loadOnceAnswered();
}
