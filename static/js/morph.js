// Morphs a reply into a live form.
//
// A partial reply has an empty stand-in for each element that the page already shows, and a patch for each that has
// changed. htmx looks at every element under the one that it morphs, so it is given only the parts that differ.

import htmx from "../vendor/htmx/htmx.esm.min.js";

const STAND_IN = "[data-unchanged]";

let morph;
htmx.registerExtension("stand-ins", {
  init: (internals) => ({ morph } = internals),
  htmx_before_morph_node: (_element, { newNode }) => !newNode.matches(STAND_IN),
});

/** Returns the elements that were morphed. */
export function morphReply(form, text) {
  const reply = Object.assign(document.createElement("template"), { innerHTML: text }).content;
  const patches = [...reply.querySelectorAll("[data-patch]")].map((patch) => reply.removeChild(patch).content.firstElementChild);
  const parts = isAlike(form, reply) ? listChangedParts(form, reply) : [[form, reply]];
  parts.push(...patches.map((patch) => [document.getElementById(patch.id), patch]));
  for (const [target, source] of parts) {
    const content = source.ownerDocument.createDocumentFragment();
    content.append(source);
    morph(target, content, target === form);
    htmx.process(target);
  }
  document.dispatchEvent(new Event("htmx:after:swap"));
  return parts.map(([target]) => target);
}

/** Finds what matches a selector in these parts of a page. A long form is too slow to search after each keystroke. */
export const findIn = (parts, selector) => parts.flatMap((part) => [...(part.matches(selector) ? [part] : []), ...part.querySelectorAll(selector)]);

/** Whether a part of a reply is around a stand-in, and has the same children as the page has there. */
function isAlike(shown, drawn) {
  const describe = ({ children }) => [...children].map(({ tagName, id }) => `${tagName}#${id}`).join();
  return drawn.querySelector(STAND_IN) && describe(shown) === describe(drawn);
}

function listChangedParts(shown, drawn) {
  return [...drawn.children].flatMap((source, index) => {
    const target = shown.children[index];
    if (source.matches(STAND_IN) || source.isEqualNode(target)) return [];
    return isAlike(target, source) && source.cloneNode().isEqualNode(target.cloneNode()) ? listChangedParts(target, source) : [[target, source]];
  });
}
