// Shows the preview of an HTML code block.
// It runs in a sandboxed frame. The HTML goes in a second frame, which runs no script, and which this one's policy keeps
// from loading anything or going anywhere.

onmessage = ({ source, data: { html, title } }) => {
  if (source !== parent) return;
  const page = Object.assign(document.createElement("iframe"), { sandbox: "", title, srcdoc: html });
  page.style = "position: fixed; inset: 0; width: 100%; height: 100%; border: 0";
  document.body.replaceChildren(page);
};
