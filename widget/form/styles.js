// The element's CSS, in a constructed style sheet, which needs no unsafe-inline. The form's own is inside its frame.

export const styles = new CSSStyleSheet();

styles.replaceSync(`
:host { display: block; }
:host([display=button]) { display: inline-block; }
:host([hidden]), [hidden] { display: none !important; }
.root { all: initial; display: contents; color: #1b2430; font: 16px/1.45 var(--formside-font, system-ui, sans-serif); --accent: var(--formside-accent, #0f6b6b); }
* { box-sizing: border-box; }
p, h2 { margin: 0; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
button { min-height: 40px; padding: 0 16px; font: inherit; font-weight: 500; color: inherit; background: #fff; border: 1px solid #c6ccd5; border-radius: var(--formside-radius, 7px); cursor: pointer; }
button:hover { box-shadow: inset 0 0 0 40px #8882; }
.opener { --ink: clamp(0, (.179 - .2126 * r - .7152 * g - .0722 * b) * 9999, 1); color: rgb(from color(from var(--accent) srgb-linear var(--ink) var(--ink) var(--ink)) r g b); background: var(--accent); border: 0; }
.icon { display: grid; flex: none; place-items: center; width: 40px; padding: 0; border: 0; }
svg { width: 20px; height: 20px; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linecap: round; }

.stage { position: relative; }
.marker { position: absolute; inset-inline: 0; pointer-events: none; }
iframe { display: block; width: 100%; height: var(--height, 0); border: 0; color-scheme: light; }
.stage:not([data-state=form]) { overflow: clip; iframe { position: absolute; top: 0; visibility: hidden; } }
.stage:not([data-state=loading]) .loading, .stage:not([data-state=problem]) .problem { display: none; }
.loading, .problem { display: grid; place-content: center; justify-items: center; gap: 16px; min-height: 160px; padding: 24px; text-align: center; background: #fff; border: 1px solid #e1e4e9; border-radius: var(--formside-radius, 12px); }
.loading { color: #5d6877; }

dialog { width: min(1080px, 100% - 48px); max-width: none; height: min(900px, 100% - 48px); max-height: none; padding: 0; overflow: hidden; overscroll-behavior: contain; color: inherit; background: #f4f5f7; border: 0; border-radius: var(--formside-radius, 12px); box-shadow: 0 8px 32px #0003; }
dialog[open] { display: flex; flex-direction: column; }
dialog::backdrop { overflow: hidden; overscroll-behavior: contain; background: #1b243099; }
dialog .stage { flex: 1; min-height: 0; }
dialog :is(iframe, .loading, .problem) { height: 100%; background: none; border: 0; }
.head { display: flex; align-items: center; gap: 8px; padding: 6px 8px 6px 20px; background: #fff; border-bottom: 1px solid #e1e4e9; }
h2 { flex: 1; overflow: hidden; font: inherit; font-weight: 600; text-overflow: ellipsis; white-space: nowrap; }
@media (max-width: 600px), (max-height: 480px) { dialog { width: 100%; height: 100%; border-radius: 0; } }
`);
