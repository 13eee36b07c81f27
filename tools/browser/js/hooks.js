// Hooks browser APIs to record what cannot be read from the DOM afterwards: which elements listen for clicks and
// drops, and where closed shadow roots are. Also has the general helpers of the page script.

// Saved before the page's own scripts, or the hooks in timers.js, can replace them.
const nativeSetTimeout = window.setTimeout.bind(window);
const nativeRequestFrame = window.requestAnimationFrame.bind(window);
const { stringify } = JSON;
const now = performance.now.bind(performance);
const styleOf = window.getComputedStyle.bind(window);

// Routes calls of `owner[name]` to `apply(original, self, args)`. A proxy keeps the function's name and length, and
// still prints as native code.
function wrap(owner, name, apply) {
  owner[name] = new Proxy(owner[name], { apply });
}

// Returns the result of `read`, or undefined if it throws, in which case the stack is added to `errors`. Pages can
// redefine anything, and one part that cannot be read must not lose the rest.
function tryRead(read, errors = []) {
  try {
    return read();
  } catch (error) {
    errors.push(String(error.stack));
    return undefined;
  }
}

// Adds a value to the array that a map holds under `key`.
function appendTo(map, key, value) {
  const values = map.get(key);
  if (values) values.push(value);
  else map.set(key, [value]);
}

// Returns whether `node` is `ancestor` or lies inside it. Unlike `contains`, this passes through shadow roots.
function isInside(node, ancestor) {
  while (node && node !== ancestor) node = parentOf(node);
  return Boolean(node);
}

const PRESS_EVENTS = new Set(['click', 'mousedown', 'mouseup', 'pointerdown', 'pointerup']);
const pressTargets = new WeakSet();
const dropTargets = new WeakSet();

wrap(EventTarget.prototype, 'addEventListener', (original, target, args) => {
  const type = args[0];
  if (target && PRESS_EVENTS.has(type)) pressTargets.add(target);
  if (target && type === 'drop') dropTargets.add(target);
  return Reflect.apply(original, target, args);
});

const shadowRootByHost = new WeakMap();

// Returns the element's shadow root, even a closed one.
const shadowOf = (el) => el.shadowRoot || shadowRootByHost.get(el);

function registerShadowRoot(root) {
  shadowRootByHost.set(root.host, root);
  watchChanges(root);
}

wrap(Element.prototype, 'attachShadow', (original, host, args) => {
  const root = Reflect.apply(original, host, args);
  registerShadowRoot(root);
  return root;
});

// Returns a selector for the descendants whose clicks jQuery handles on this node, as in `$(node).on('click', '.row')`.
// It includes `inherited`, the same selector for the node's ancestors.
function delegatedSelector(node, inherited) {
  const events = typeof window.jQuery?._data === 'function' && window.jQuery._data(node, 'events');
  const selectors = (events?.click || [])
    .map((handler) => handler.selector)
    .filter((selector) => selector && CSS.supports(`selector(:is(${selector}))`))
    .map((selector) => `:is(${selector})`);
  return [inherited, ...selectors].filter(Boolean).join(',');
}
