// Creates elements, and updates the document in place so that a refresh does not disturb the user.

/** Creates an element. Children that are strings become text nodes and are never parsed as HTML. */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Updates an element's content to match the HTML. Focus, typed text and open <details> are preserved, and so is the
 * content of any element with `data-preserve`.
 */
export function patch(element, html) {
  patchChildren(element, createElement("template", { innerHTML: html }).content);
}

// The attribute is read because a field named "id" shadows its form's `id` property.
const idOf = (node) => node.getAttribute?.("id");
const keyOf = (node) => `${node.nodeName}#${idOf(node) ?? ""}`;

/** Pairs old and new children by tag and id, in order. Paired nodes are patched, and the rest removed or inserted. */
function patchChildren(old, fresh) {
  // main.js adds a form's error message, so the server's HTML never has it, and it must not be removed.
  const oldNodes = [...old.childNodes].filter((node) => !node.matches?.("[data-form-error]"));
  const unpaired = Map.groupBy(oldNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [unpaired.get(keyOf(node))?.shift(), node]);
  for (const node of [...unpaired.values()].flat()) node.remove();

  let previous = null;
  for (const [oldNode, freshNode] of pairs) {
    const node = oldNode ?? freshNode;
    const next = previous ? previous.nextSibling : old.firstChild;
    // Moving an element drops its focus, so one that is already in order is left alone. Text nodes can be moved.
    const staysInPlace = oldNode instanceof Element && (!previous || isBefore(previous, oldNode));
    if (node !== next && !staysInPlace) old.insertBefore(node, next);
    if (oldNode) patchNode(oldNode, freshNode);
    previous = node;
  }
}

function isBefore(first, second) {
  return Boolean(first.compareDocumentPosition(second) & Node.DOCUMENT_POSITION_FOLLOWING);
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
  if (!old.hasAttribute("data-preserve")) patchChildren(old, fresh);
}
