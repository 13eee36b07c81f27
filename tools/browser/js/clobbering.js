// Defends the other scripts against DOM clobbering: <input name=parentElement> hides its form's own property of that
// name, and <img name=body> hides the document's.
//
// page_script.py rewrites each `node.name` in the other scripts as `node[$name]`. The variable `$name` holds the
// string 'name' until a page uses that name. From then on it holds a symbol, whose getter skips named elements.
// `setKey`, which page_script.py generates, sets that variable. This file is not rewritten.

const { HTMLFormElement, Document } = globalThis;
const checkedNames = new globalThis.Set();

const builtInProperty = (owner, name) => Reflect.get(Object.getPrototypeOf(owner), name, owner);

function unclobberName(name) {
  if (!name || checkedNames.has(name)) return;
  checkedNames.add(name);
  const key = Symbol(name);
  const isUsedByScripts = setKey(name, key);
  if (!isUsedByScripts) return;
  const isDefined = Reflect.defineProperty(Object.prototype, key, {
    get() {
      return this instanceof HTMLFormElement || this instanceof Document ? builtInProperty(this, name) : this[name];
    },
    set(value) {
      this[name] = value;
    },
  });
  if (!isDefined) setKey(name, name);
}

// Protects the properties that a form's fields and images hide. Does nothing if the node is not a form.
function unclobberForm(node) {
  if (!(node instanceof HTMLFormElement)) return;
  const fields = builtInProperty(node, 'elements');
  const images = builtInProperty(node, 'getElementsByTagName').call(node, 'img');
  for (const collection of [fields, images]) {
    for (let index = 0; collection[index]; index++) {
      unclobberName(collection[index].name);
      unclobberName(collection[index].id);
    }
  }
}

// Protects the properties of the document and its forms. A caller that enters a shadow root handles the forms in it.
function unclobberDocument() {
  for (const name of Object.getOwnPropertyNames(document)) {
    if (document[name] instanceof Object && name !== 'location') unclobberName(name);
  }
  for (const form of builtInProperty(document, 'forms')) unclobberForm(form);
}
