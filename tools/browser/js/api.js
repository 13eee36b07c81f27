// Exposes the page script to Python, at `PAGE_API` in page_script.py.

// The functions that Python calls by name.
const PAGE_FUNCTIONS = {
  // snapshot.js
  snapshot,
  // settle.js
  looksUnfinished, waitForChange, waitForPaint, waitUntilSettled,
  // actions.js
  beginAction, blur, findClickPoint, findDropPoint, focus, getControlState, getNewTabFormUrl, getOptions,
  getStorageEntries, getValue, isHitTarget, selectOption, setValue, toParentFramePoint,
  // editing.js
  conceal, selectAll, selectPassage,
  // scrolling.js
  pinScrollContainer, scroll, scrollPinnedContainer,
};

// A JSON replacer that bypasses the `toJSON` which some old libraries give to arrays. It would encode them twice.
function keepArrays(key, value) {
  return Array.isArray(this[key]) ? this[key] : value;
}

// Calls a page function, and returns its result as JSON. CDP transfers one string several times faster than objects.
async function callPageFunction(name, args) {
  unclobberDocument();
  const result = await PAGE_FUNCTIONS[name](...args);
  return stringify(result ?? null, Array.prototype.toJSON ? keepArrays : undefined);
}

// `nodeAt` returns a node and `registerShadowRoot` takes one, so they cannot go through JSON.
Object.defineProperty(globalThis, Symbol.for('asusual'), {
  value: Object.freeze({ call: callPageFunction, nodeAt, registerShadowRoot }),
});
