// A constructed style sheet, which a page's Content Security Policy allows without unsafe-inline.

export const styles = new CSSStyleSheet();

styles.replaceSync(`
:host {
  --accent: #0f6b6b; --tint: #e6f2f1; --muted: #5d6877; --border: #e1e4e9; --shade: #f4f5f7;
  position: relative; display: flex; flex-direction: column; box-sizing: border-box; height: 520px; overflow: hidden;
  font: 15px/1.5 Inter, system-ui, sans-serif; color: #1b2430; background: #fff;
  border: 1px solid var(--border); border-radius: 12px; box-shadow: 0 4px 16px #1b24300f;
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: -2px; }
p, h2, h3, h4, h5, h6, ul, ol, pre, blockquote { margin: 0; }
a { color: var(--accent); }
svg { flex: none; width: 16px; height: 16px; vertical-align: -3px; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round; }
button { flex: none; padding: 4px 10px; font: inherit; font-size: 13px; font-weight: 500; color: #1b2430; background: #fff; border: 1px solid #c6ccd5; border-radius: 7px; cursor: pointer; }
button[aria-pressed=true] { background: var(--tint); }
.icon { display: grid; place-items: center; width: 32px; height: 32px; padding: 0; color: #fff; background: var(--accent); border: 0; }
.icon:focus-visible { outline-color: #fff; outline-offset: -4px; }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }

.head { display: flex; align-items: center; gap: 8px; padding: 6px 8px 6px 16px; color: #fff; background: var(--accent); }
.head h2 { flex: 1; overflow: hidden; font-size: inherit; font-weight: 600; text-overflow: ellipsis; white-space: nowrap; }
.note { padding: 6px 16px; font-size: 12px; color: var(--muted); border-bottom: 1px solid var(--border); }
.note a { color: inherit; }
.note :is(a, b) { font-weight: 500; white-space: nowrap; }

.transcript { position: relative; display: flex; flex: 1; flex-direction: column; gap: 14px; padding: 16px; overflow-y: auto; overflow-wrap: anywhere; }
.plain, .welcome { white-space: pre-wrap; }
.user { align-self: end; max-width: 85%; padding: 8px 14px; background: var(--tint); border-radius: 14px 14px 4px; }
.assistant > div > * + * { margin-top: 8px; }
.assistant :is(h3, h4, h5, h6) { font-size: inherit; }
.assistant :is(ul, ol) { padding-left: 22px; }
details, .notice { font-size: 13px; color: var(--muted); }
code, pre { font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace; background: var(--shade); border-radius: 5px; }
:not(pre) > code { padding: 1px 4px; }
pre { padding: 8px 12px; overflow-x: auto; }
blockquote { padding-left: 12px; color: var(--muted); border-left: 3px solid var(--border); }
.table { overflow-x: auto; overflow-wrap: normal; }
table { border-collapse: collapse; }
th, td { padding: 4px 10px; text-align: start; border: 1px solid var(--border); }
.center { text-align: center; }
.right { text-align: end; }

.error { display: flex; align-items: center; gap: 8px; margin-top: 4px; padding: 8px 12px; font-size: 13px; color: #a3261b; background: #fde6e4; border-radius: 7px; overflow-wrap: anywhere; }
.error span { flex: 1; }
:host > [role=alert] .error { margin: 0 12px; }
.dots { display: flex; gap: 4px; padding: 8px 0; }
.dots i { width: 6px; height: 6px; background: var(--muted); border-radius: 50%; animation: pulse 0.6s infinite alternate; }
.dots i:nth-child(2) { animation-delay: 0.2s; }
.dots i:nth-child(3) { animation-delay: 0.4s; }
@keyframes pulse { to { opacity: 0.2; } }
@media (prefers-reduced-motion: reduce) { .dots i { animation: none; } }

.icon.quiet { color: var(--muted); background: none; outline-color: var(--accent); }
.pictures { display: flex; flex-wrap: wrap; gap: 8px; margin: 4px 0; }
.pictures img { display: block; max-width: 160px; height: 72px; object-fit: contain; background: #fff; border-radius: 7px; }
.waiting { margin: 8px 12px 0; }
.waiting:empty { display: none; }
.waiting > div { position: relative; display: grid; place-items: center; min-width: 72px; height: 74px; border: 1px solid var(--border); border-radius: 8px; }
.waiting progress { width: 56px; accent-color: var(--accent); }
.waiting .icon { position: absolute; top: -6px; right: -6px; width: 24px; height: 24px; border-radius: 50%; }

.property { flex: none; max-height: 30%; margin: 8px 12px 0; white-space: pre-wrap; }
.properties { display: flex; gap: 6px; padding: 8px 12px 0; }
.properties:empty { display: none; }
.composer { display: flex; align-items: end; gap: 8px; margin: 8px 12px 12px; padding: 5px 5px 5px 12px; border: 1px solid #c6ccd5; border-radius: 10px; }
.composer:has(textarea:focus) { outline: 2px solid var(--accent); outline-offset: -1px; }
textarea { flex: 1; min-width: 0; max-height: 160px; padding: 4px 0; font: inherit; font-size: 16px; color: inherit; border: 0; resize: none; field-sizing: content; }
textarea:focus-visible { outline: 0; }
textarea::placeholder { color: var(--muted); }
`);
