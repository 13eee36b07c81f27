// The parts of an action that run in the page. Python sends the mouse and keyboard events itself.
//
// A `number` is a node's number from the last snapshot. A function that cannot go on returns {refused, detail}, as in
// core.page.Effect.

const MAX_ANIMATION_FRAMES = 10; // to wait for a control that is still sliding into place
const FRAME_MS = 16;
const MAX_QUOTED_CHARS = 80;
const MAX_QUOTED_CLASS_CHARS = 40;
// Inputs that cannot be typed into, or whose typed format depends on the locale.
const SET_BY_VALUE_TYPES = /^(range|date|time|datetime-local|month|week|color)$/;
// Where to drop on a row, as a fraction of its size. Sortable lists move a row only once the pointer passes its middle.
const DROP_AT = { middle: 0.5, farSide: 0.7, nearSide: 0.3 };

const refuse = (refused, detail) => ({ refused, detail });
const STALE = refuse('stale', 'the control is no longer on the page');

// Returns a key that stays the same when a control is rendered again, or undefined for a node that is not a control.
function identityOf({ info }) {
  return info && [info.role, info.name, info.row ?? info.group, info.href, info.posts].join('\n');
}

// Returns the element with this number, or undefined. If a framework has replaced the element since the snapshot,
// returns its replacement, provided that its identity is unique both before and after.
function nodeAt(number) {
  const control = controlsByNumber.get(number);
  if (!control || control.el.isConnected) return control?.el;
  const identity = identityOf(control);
  const matchesIn = (controls) => [...controls.values()].filter((other) => identityOf(other) === identity);
  // Python still refers to the last snapshot that it saw, so that one is put back.
  const observedControls = controlsByNumber;
  snapshot(0);
  const matches = matchesIn(controlsByNumber);
  controlsByNumber = observedControls;
  if (!identity || matchesIn(observedControls).length !== 1 || matches.length !== 1) return undefined;
  const [replacement] = matches;
  nodeNumbers.set(replacement.el, number);
  controlsByNumber.set(number, replacement);
  return replacement.el;
}

// Returns the control's present state, as Python's `ControlState` describes it.
function getControlState(number) {
  const el = nodeAt(number);
  if (!el) return STALE;
  const { role, opener, info } = controlsByNumber.get(number);
  const target = visibleTargetOf(el);
  const state = readControlState({ el, role }, new Map());
  if (role === 'button') state.checked ??= toggleStateOf(el, state.name) ?? info?.checked;
  const isValueInput = el.localName === 'input' && !/^(button|checkbox|radio)$/.test(ROLE_BY_INPUT_TYPE[el.type]);
  return {
    ...state,
    tag: el.localName,
    shown: Boolean(target),
    opener: !target && opener ? numberOf(opener) : null,
    editable: el.isContentEditable || el.localName === 'textarea' || isValueInput,
    typable: !isReadonly(el),
    toggles: Boolean(role) && (isToggle(el) || opensDropDown(el)),
    set_by_value: SET_BY_VALUE_TYPES.test(el.type),
    has_stand_in: Boolean(target) && target !== el,
    has_datalist: Boolean(el.list),
    navigates_or_submits: isNavigatingLink(el) || isSubmitButton(el),
  };
}

// Returns the text of the layer that `el` belongs to or, if it has none, its tag and class.
function describeCover(el) {
  const layer = fixedAncestor(el) || el;
  const text = normalizeText(layer.innerText, MAX_QUOTED_CHARS);
  if (text) return `"${text}"`;
  const className = attr(layer, 'class');
  if (!className) return `<${layer.localName}>`;
  return `<${layer.localName} class="${normalizeText(className, MAX_QUOTED_CLASS_CHARS)}">`;
}

function refuseAsCovered(cover) {
  return refuse('covered', cover ? `it is covered by ${describeCover(cover)}` : 'it cannot be brought into view');
}

// Returns the point {x, y} in this frame at which a click would reach the control. It scrolls only if it has to, or if
// `alwaysScroll` is set, and tries several positions because a sticky bar may cover some.
async function findClickPoint(number, alwaysScroll) {
  let lastCover = null;
  for (const block of [alwaysScroll ? 'center' : null, 'center', 'start', 'end']) {
    const el = nodeAt(number);
    if (!el) return STALE;
    const target = visibleTargetOf(el);
    if (!target) return refuse('covered', 'the control is hidden');
    if (block) target.scrollIntoView({ block, inline: 'center', behavior: 'instant' });
    for (let frame = 0; frame < MAX_ANIMATION_FRAMES && isAnimating(); frame++) await sleep(FRAME_MS);
    const { point, cover } = findHitPoint(target, el);
    if (point) return point;
    lastCover = cover || lastCover;
  }
  return refuseAsCovered(lastCover);
}

// Returns whether the point is still on the control. Moving the mouse there can raise a layer or shift the page.
function isHitTarget(number, x, y) {
  const el = nodeAt(number);
  const target = el && visibleTargetOf(el);
  const hit = deepElementFromPoint(x, y);
  return Boolean(target && hit && hitsControl(hit, target, el));
}

// Converts a point inside the <iframe> with this number to a point in this frame.
function toParentFramePoint(number, x, y) {
  const frame = nodeAt(number);
  if (!frame) return STALE;
  const box = frame.getBoundingClientRect();
  const style = styleOf(frame);
  const scale = box.width / frame.offsetWidth;
  const point = {
    x: box.left + (frame.clientLeft + parseFloat(style.paddingLeft) + x) * scale,
    y: box.top + (frame.clientTop + parseFloat(style.paddingTop) + y) * scale,
  };
  const hit = deepElementFromPoint(point.x, point.y);
  return hit === frame ? point : refuseAsCovered(hit);
}

// Returns the point at which to drop on a control. `origin` is the point where the drag began, or null.
function findDropPoint(number, origin) {
  const el = nodeAt(number);
  if (!el) return STALE;
  const target = visibleTargetOf(el);
  if (!target) return refuse('covered', 'the place to drop it is hidden');
  target.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  const box = target.getBoundingClientRect();
  const from = controlsByNumber.get(number).role === 'region' ? null : origin;
  return {
    x: dropCoordinate(Math.max(box.left, 0), Math.min(box.right, innerWidth), from?.x),
    y: dropCoordinate(Math.max(box.top, 0), Math.min(box.bottom, innerHeight), from?.y),
  };
}

// Returns a coordinate between `start` and `end` that is past their middle as seen from `from`, if that is outside.
function dropCoordinate(start, end, from) {
  let fraction = DROP_AT.middle;
  if (from < start) fraction = DROP_AT.farSide;
  else if (from > end) fraction = DROP_AT.nearSide;
  return start + (end - start) * fraction;
}

function focus(number) {
  const el = nodeAt(number);
  if (!el) return STALE;
  el.focus();
  return {};
}

const blur = (number) => nodeAt(number)?.blur();
const getValue = (number) => nodeAt(number)?.value ?? null;
const getStorageEntries = (area) => Object.entries(window[area]);

function dispatchInputEvents(el) {
  el.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  el.dispatchEvent(new Event('change', { bubbles: true }));
}

// Sets the value of an input without typing. If the browser rejects the value, the previous one is restored.
function setValue(number, value) {
  const el = nodeAt(number);
  if (!el) return STALE;
  // React does not notice a change that is made through the element's own `value` property.
  const nativeSetter = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set;
  const previous = el.value;
  nativeSetter.call(el, value);
  if (value && !el.value) {
    nativeSetter.call(el, previous);
    return refuse('no_such_option', `"${value}" is not a ${el.type} that the field takes`);
  }
  el.focus();
  dispatchInputEvents(el);
  return {};
}

// Returns all the options of a <select>, in the order that `selectOption` indexes them.
function getOptions(number) {
  return [...(nodeAt(number)?.options || [])].map((option) => ({
    label: normalizeText(option.label),
    value: option.value,
    disabled: option.matches(':disabled'),
  }));
}

function selectOption(number, index) {
  const el = nodeAt(number);
  if (!el) return STALE;
  el.focus();
  el.options[index].selected = true;
  dispatchInputEvents(el);
  return {};
}

let lastSubmitEvent = null;
window.addEventListener('submit', (event) => {
  lastSubmitEvent = event;
}, true);

// Returns the URL to which the action submitted a form in another tab, or null if it did not.
function getNewTabFormUrl() {
  if (!lastSubmitEvent || lastSubmitEvent.defaultPrevented) return null;
  const form = lastSubmitEvent.target;
  const button = lastSubmitEvent.submitter;
  const target = button?.formTarget || form.target || document.querySelector('base[target]')?.target || '_self';
  if (/^_(self|top|parent)$/i.test(target)) return null;
  return button?.hasAttribute('formaction') ? button.formAction : form.action;
}

// Forgets the timers and events of the previous action.
function beginAction() {
  resetTimers();
  lastSubmitEvent = null;
  invalidFields.clear();
}
