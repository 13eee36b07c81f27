// Changing the document without losing the user's place in it.

/** Text only: nothing given here is read as markup. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Makes an element's content that of the server's HTML. Focus, typed text and open folds stay as they are. */
export function patch(element, html) {
  patchChildren(element, make("template", { innerHTML: html }).content);
}

// A form's `id` property is its field of that name, if it has one.
const idOf = (node) => node.getAttribute?.("id");
const keyOf = (node) => `${node.nodeName}#${idOf(node) ?? ""}`;

function patchChildren(old, fresh) {
  const spare = Map.groupBy([...old.childNodes].filter((node) => !node.matches?.("[data-fault]")), keyOf);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let last = null;
  for (const [kept, node] of pairs) {
    // Moving an element drops its focus, so one that is in order stays put, and text makes way for it.
    const inOrder = kept && (!last || last.compareDocumentPosition(kept) & Node.DOCUMENT_POSITION_FOLLOWING);
    const next = last ? last.nextSibling : old.firstChild;
    last = kept ?? node;
    if (last !== next && !(inOrder && kept instanceof Element)) old.insertBefore(last, next);
    if (kept) patchNode(kept, node);
  }
}

function patchNode(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open" && name !== "aria-busy") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!old.hasAttribute("data-keep")) patchChildren(old, fresh);
}
