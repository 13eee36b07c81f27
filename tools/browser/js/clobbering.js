// DOM clobbering: a field named `parentElement` hides its form's own property, and <img name=body> the document's.
// The other scripts are rewritten to read `node.name` as `node[$name]`. A key is the name itself until a page uses
// that name; from then on it is a symbol whose getter passes over named elements. Needs `setKey`.

const builtIn = (owner, name) => Reflect.get(Object.getPrototypeOf(owner), name, owner);
const { HTMLFormElement, Document } = globalThis;
const namesMet = new globalThis.Set();

function unclobberName(name) {
  if (!name || namesMet.has(name)) return;
  namesMet.add(name);
  const key = Symbol(name);
  if (!setKey(name, key)) return; // no script reads it
  const defined = Reflect.defineProperty(Object.prototype, key, {
    get() { return this instanceof HTMLFormElement || this instanceof Document ? builtIn(this, name) : this[name]; },
    set(value) { this[name] = value; },
  });
  if (!defined) setKey(name, name);
}

// Does nothing for a node that is no form.
function unclobberForm(node) {
  if (!(node instanceof HTMLFormElement)) return;
  for (const named of [builtIn(node, 'elements'), builtIn(node, 'getElementsByTagName').call(node, 'img')]) {
    for (let at = 0, field; (field = named[at]); at++) {
      unclobberName(field.name);
      unclobberName(field.id);
    }
  }
}

// Forms in shadow roots are left to whoever comes across them.
function unclobberDocument() {
  Object.getOwnPropertyNames(document).filter((name) => document[name] instanceof Object && name !== 'location').forEach(unclobberName);
  for (const form of builtIn(document, 'forms')) unclobberForm(form);
}
