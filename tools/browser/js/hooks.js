// What cannot be read from the DOM afterwards: who listens for clicks, and where closed shadow roots are.

const later = window.setTimeout.bind(window);
const nextFrame = window.requestAnimationFrame.bind(window);
const { stringify } = JSON;
const now = performance.now.bind(performance);
const styleOf = window.getComputedStyle.bind(window);

// A proxy keeps the wrapped function's name, length and look.
function wrap(owner, name, apply) {
  owner[name] = new Proxy(owner[name], { apply });
}

const PRESSES = new Set(['click', 'mousedown', 'mouseup', 'pointerdown', 'pointerup']);
const listening = new WeakSet();
wrap(EventTarget.prototype, 'addEventListener', (add, target, args) => {
  if (target && PRESSES.has(args[0])) listening.add(target);
  return Reflect.apply(add, target, args);
});

const shadows = new WeakMap();
const shadowOf = (el) => el.shadowRoot || shadows.get(el);
function adopt(root) {
  shadows.set(root.host, root);
  watchChanges(root);
}
wrap(Element.prototype, 'attachShadow', (attach, host, args) => {
  const root = Reflect.apply(attach, host, args);
  adopt(root);
  return root;
});

// jQuery listens once, at the top, on behalf of a selector.
function delegatedSelectors() {
  const selectors = [];
  for (const top of [document, document.body]) {
    try {
      for (const { selector } of window.jQuery._data(top, 'events').click) {
        if (selector && CSS.supports(`selector(:is(${selector}))`)) selectors.push(selector);
      }
    } catch {
      // No jQuery, or no such listeners.
    }
  }
  return selectors.length ? `:is(${selectors.join(',')})` : null;
}

function within(node, ancestor) {
  while (node && node !== ancestor) node = parentOf(node);
  return Boolean(node);
}
