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
const takingDrops = new WeakSet();
wrap(EventTarget.prototype, 'addEventListener', (add, target, args) => {
  if (target && PRESSES.has(args[0])) listening.add(target);
  if (target && args[0] === 'drop') takingDrops.add(target);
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

// jQuery listens on an ancestor, on behalf of a selector. Adds this node's selectors to those from further up.
function delegatedBy(node, selectors) {
  const events = typeof window.jQuery?._data === 'function' && window.jQuery._data(node, 'events');
  const own = (events?.click || []).map((handler) => handler.selector).filter((selector) => selector && CSS.supports(`selector(:is(${selector}))`));
  return [selectors, ...own.map((selector) => `:is(${selector})`)].filter(Boolean).join(',');
}

function within(node, ancestor) {
  while (node && node !== ancestor) node = parentOf(node);
  return Boolean(node);
}
