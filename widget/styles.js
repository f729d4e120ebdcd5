// The window's CSS, in a constructed style sheet, which needs no unsafe-inline.
// It inherits nothing and uses no rem, so no host can reach it.

export const styles = new CSSStyleSheet();

export const addStyles = (rules) => styles.insertRule(`@media all {${rules}}`, styles.cssRules.length);

addStyles(`
:host { display: block; height: 520px; padding: 0 !important; background: none !important; border: 0 !important; }
:host(:state(small)) { height: 420px; --size: 340px; }
:host(:state(medium)) { --size: 400px; }
:host(:state(large)) { height: 680px; --size: 480px; }
:host(:state(floating)) { display: contents !important; }
:host(:state(unplaced)) { height: 0; }
:host(:state(unplaced)) .root { display: none; }
:host([hidden]) { display: none !important; }
:host([display=page]) { height: 100dvh; --formside-radius: 0; }
:host([scheme=light]) .root { color-scheme: light; }
:host([scheme=dark]) .root { color-scheme: dark; }
.root {
  all: initial; display: contents; direction: ltr; color-scheme: light dark; color: var(--text);
  font: var(--formside-font-size, 15px)/1.5 var(--formside-font, var(--designed-font, Inter, system-ui, sans-serif));
  --accent: var(--formside-accent, var(--designed-header, #0f6b6b)); --fill: var(--accent);
  --link: light-dark(oklch(from var(--accent) min(l, .48) c h), oklch(from var(--accent) max(l, .8) c h));
  --text: light-dark(#1b2430, #e8ebef); --muted: light-dark(#5d6877, #a7b1be); --surface: light-dark(#fff, #171c23);
  --shade: light-dark(#f4f5f7, #232a33); --border: light-dark(#e1e4e9, #343d49); --edge: light-dark(#c6ccd5, #566171);
  --bad: light-dark(#a3261b, #ffb4ab); --shadow: 0 8px 32px #0003;
  --ink: clamp(0, (.179 - .2126 * r - .7152 * g - .0722 * b) * 9999, 1);
}
* { box-sizing: border-box; }
[hidden], :is(.text, .part, .note, .offline, .suggestions):empty { display: none !important; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 1px; }
p, h2, h3, h4, h5, h6, ul, ol, pre, blockquote { margin: 0; }
h2, h3, h4, h5, h6, strong, th { font: inherit; font-weight: 600; }
a { color: inherit; }
svg { flex: none; width: 16px; height: 16px; vertical-align: -3px; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round; }
button { flex: none; max-width: 100%; padding: 5px 12px; font: inherit; font-size: 14px; font-weight: 500; color: var(--text); background: var(--surface); border: 1px solid var(--edge); border-radius: var(--designed-radius, 7px); cursor: pointer; }
.icon { display: grid; place-items: center; width: 32px; height: 32px; padding: 0; color: var(--muted); background: none; border: 0; }
button:hover { box-shadow: inset 0 0 0 40px #8882; }
.filled, .user .text, .bubbles .text { color: rgb(from color(from var(--fill) srgb-linear var(--ink) var(--ink) var(--ink)) r g b); background: var(--fill); border-color: var(--fill); }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); user-select: none; }

.window { position: relative; display: flex; flex-direction: column; height: 100%; overflow: hidden; background: var(--surface); border: 1px solid var(--border); border-radius: var(--formside-radius, var(--designed-card-radius, 12px)); box-shadow: 0 4px 16px #1b24300f; }
dialog { max-width: none; max-height: none; padding: 0; margin: 0; overflow: visible; color: inherit; background: none; border: 0; }
.floating { inset: auto 20px 20px auto; width: var(--size); height: min(var(--size) * 1.55, 100dvh - 40px); .window { box-shadow: var(--shadow); } }
.full { top: var(--seen-top, 0); width: 100%; height: var(--seen-height, 100dvh); .window { border: 0; border-radius: 0; } }
.launcher { inset: auto 20px calc(20px + var(--formside-launcher-lift, 0px)) auto; overflow: visible; width: 56px; height: 56px; margin: 0; border-radius: 50%; box-shadow: var(--shadow); svg { width: 24px; height: 24px; } }
.unread::after { content: ""; position: absolute; inset-block-start: 0; inset-inline-end: 0; padding: 6px; background: var(--bad); border: 2px solid var(--surface); border-radius: 50%; }
.launcher:not(:popover-open) { display: none; }
.head { --fill: var(--formside-header, var(--accent)); display: flex; align-items: center; gap: 2px; padding-block: 6px; padding-inline: 16px 8px; }
.head h2 { flex: 1; margin-inline-start: 7px; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.head .icon { color: inherit; outline-color: currentColor; }
.note, .newer, .list, .foot, .trouble, .offline { padding-inline: max(16px, 50% - 380px); }
.note { padding-block: 6px; font-size: 12px; color: var(--muted); border-bottom: 1px solid var(--border); :is(a, b) { font-weight: 500; white-space: nowrap; } svg { width: 14px; } }
.newer { display: flex; align-items: center; justify-content: space-between; gap: 8px; padding-block: 6px; font-size: 13px; background: var(--shade); button { padding-block: 2px; font-size: 13px; } }

.transcript { position: relative; flex: 1; min-height: 0; }
.scroller { height: 100%; overflow-y: auto; outline-offset: -2px; scrollbar-width: thin; }
.full .scroller { overscroll-behavior: contain; }
.list { position: relative; display: grid; grid-template-columns: minmax(0, 1fr); gap: 14px; padding-block: 16px; overflow-wrap: anywhere; }
.jump { position: absolute; inset: auto calc(50% - 16px) 8px auto; background: var(--surface); border: 1px solid var(--edge); border-radius: 50%; }
.message, .part { display: flex; flex-direction: column; gap: 8px; }
.plain { white-space: pre-wrap; }
.plain, .text :is(p, li, th, td), summary { unicode-bidi: plaintext; }
.bubbles .text { --fill: var(--formside-answer, var(--designed-answer)); padding: 8px 14px; border-radius: 14px; border-end-start-radius: 4px; }
.user { align-items: end; .text { --fill: var(--formside-user, var(--designed-user, light-dark(#e6f2f1, #1f3d3e))); max-width: 85%; padding: 8px 14px; border-radius: 14px; border-end-end-radius: 4px; } }
.root:not(.bubbles) .text a { color: var(--link); }
.text > * + *, li > * + * { margin-top: 8px; }
ul, ol { padding-inline-start: 22px; }
details, .notice, .hint, .offline { font-size: 13px; color: var(--muted); }
summary { width: fit-content; padding-block: 3px; cursor: pointer; }
code, pre { font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace; color: var(--text); background: var(--shade); border-radius: 7px; }
:not(pre) > code { padding: 1px 4px; }
pre { padding: 10px 12px; overflow-x: auto; }
blockquote, details p { padding-inline-start: 12px; border-inline-start: 3px solid var(--border); }
.table { overflow-x: auto; overflow-wrap: normal; }
table { font: inherit; color: inherit; border-collapse: collapse; }
th, td { padding: 4px 10px; text-align: start; border: 1px solid var(--border); }
.center { text-align: center; }
.right { text-align: end; }
.suggestions, .row { display: flex; flex-wrap: wrap; gap: 8px; }
.suggestions button { font-weight: 400; text-align: start; border-radius: 16px; }
.error { display: flex; align-items: center; gap: 8px; padding: 8px 12px; font-size: 13px; color: var(--bad); background: light-dark(#fde6e4, #40201d); border-radius: 7px; overflow-wrap: anywhere; > span { flex: 1; } }
.offline { padding-block: 6px; background: var(--shade); }
.dots { display: flex; gap: 4px; padding: 8px 0; }
.dots i { width: 6px; height: 6px; background: var(--muted); border-radius: 50%; animation: pulse .6s infinite alternate; + i { animation-delay: .2s; } + i + i { animation-delay: .4s; } }
@keyframes pulse { to { opacity: .2; } }
@media (prefers-reduced-motion: reduce) { * { animation: none !important; } }

.foot { position: relative; display: flex; flex-direction: column; gap: 6px; padding-block: 8px 12px; margin-inline: -4px; }
.composer, .buttons { display: flex; align-items: end; gap: 2px; }
.composer { padding-block: 5px; padding-inline: 12px 5px; border: 1px solid var(--edge); border-radius: var(--designed-radius, 10px); > .filled { margin-inline-start: 4px; } }
.composer:has(textarea:focus) { outline: 2px solid var(--link); outline-offset: -1px; }
textarea { flex: 1; min-width: 0; max-height: 160px; padding: 4px 0; font: inherit; font-size: 16px; color: inherit; background: none; border: 0; resize: none; field-sizing: content; }
.composer textarea { outline: 0; }
.root[dir=rtl] { direction: rtl; .launcher, .floating { right: auto; left: 20px; } textarea:placeholder-shown { direction: rtl; } }
::placeholder { color: var(--muted); }
`);
