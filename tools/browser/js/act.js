// The page's half of an action. A function that cannot go on returns {refused, detail}, as in core.page.Effect.

const STEADY_TRIES = 10; // frames to wait for a control that is still sliding into place
const SET_WHOLE = /^(range|date|time|datetime-local|month|week|color)$/; // typing into these depends on the locale

const refuse = (refused, detail) => ({ refused, detail });
const STALE = refuse('stale', 'the control is no longer on the page');

const identityOf = ({ out }) => out && [out.role, out.name, out.row ?? out.group, out.href, out.posts].join('\n');

// A framework may have drawn the control anew since it was observed. Its one exact twin is the same control.
function nodeAt(number) {
  const control = seen.get(number);
  if (!control || control.el.isConnected) return control?.el;
  const earlier = seen, identity = identityOf(control);
  const twinsIn = (controls) => [...controls.values()].filter((other) => identityOf(other) === identity);
  snapshot(0);
  const twins = twinsIn(seen);
  seen = earlier;
  if (!identity || twinsIn(earlier).length !== 1 || twins.length !== 1) return undefined;
  numbers.set(twins[0].el, number);
  seen.set(number, twins[0]);
  return twins[0].el;
}

function stateOf(number) {
  const el = nodeAt(number);
  if (!el) return STALE;
  const { role, opener } = seen.get(number);
  const shown = Boolean(faceOf(el)), state = describe({ el, role }, new Map());
  if (role === 'button') state.checked ??= drawnState(el, state.name) ?? seen.get(number).out?.checked;
  return {
    ...state, shown, tag: el.localName, whole: SET_WHOLE.test(el.type),
    restyled: shown && faceOf(el) !== el, typable: !isReadonly(el),
    editable: el.isContentEditable || el.localName === 'textarea' || (el.localName === 'input' && !/^(button|checkbox|radio)$/.test(INPUT_ROLES[el.type])),
    opener: !shown && opener ? numberOf(opener) : null, toggles: Boolean(role) && (isToggle(el) || dropsDown(el)), acts: leadsAway(el) || Boolean(el.form && el.type === 'submit'),
    listed: Boolean(el.list),
  };
}

function nameOfCover(el) {
  const layer = pinnedAncestor(el) || el;
  const words = tidy(layer.innerText, 80);
  return words ? `"${words}"` : `<${layer.localName}${attr(layer, 'class') ? ` class="${tidy(attr(layer, 'class'), 40)}"` : ''}>`;
}

// Brings the control into view, and gives the point in this frame at which the mouse would reach it.
async function aim(number, centred) {
  let over = null;
  for (const block of [centred ? 'center' : null, 'center', 'start', 'end']) {
    const el = nodeAt(number), face = el && faceOf(el);
    if (!el) return STALE;
    if (!face) return refuse('covered', 'the control is hidden');
    if (block) face.scrollIntoView({ block, inline: 'center', behavior: 'instant' });
    for (let tries = 0; tries < STEADY_TRIES && moving(); tries++) await pause(16);
    const found = pointOn(face, el);
    if (found.point) return found.point;
    over = found.over || over;
  }
  return refuse('covered', over ? `it is covered by ${nameOfCover(over)}` : 'it cannot be brought into view');
}

// Whether the mouse, now that it is there, is still on the control: hovering can raise a layer or shift the page.
function isUnder(number, x, y) {
  const el = nodeAt(number), face = el && faceOf(el), top = topAt(x, y);
  return Boolean(face && top && reaches(top, face, el));
}

// A point inside a child frame, as a point in this one.
function throughFrame(number, x, y) {
  const frame = nodeAt(number);
  if (!frame) return STALE;
  const box = frame.getBoundingClientRect(), style = styleOf(frame), scale = box.width / frame.offsetWidth;
  const point = {
    x: box.left + (frame.clientLeft + parseFloat(style.paddingLeft) + x) * scale,
    y: box.top + (frame.clientTop + parseFloat(style.paddingTop) + y) * scale,
  };
  const top = topAt(point.x, point.y);
  return top === frame ? point : refuse('covered', top ? `it is covered by ${nameOfCover(top)}` : 'it cannot be brought into view');
}

const painted = () => Promise.race([new Promise((resolve) => nextFrame(() => nextFrame(resolve))), pause(100)]);

function focused() {
  let el = document.activeElement;
  while (el && shadowOf(el)?.activeElement) el = shadowOf(el).activeElement;
  return el;
}

// Selects all that a field holds, so that typing replaces it. A click may have passed the focus to a field in a pop-up.
// Keeps a secret out of screenshots.
function drawAsDots(el) {
  if (el) el.style.webkitTextSecurity = 'disc';
}

const conceal = (number) => drawAsDots(nodeAt(number));

function selectAll(number, secret) {
  const el = nodeAt(number), active = focused();
  const takesText = (node) => node && (node.isContentEditable || /^(textbox|searchbox|spinbutton|combobox)$/.test(roleOf(node)) && /^(input|textarea)$/.test(node.localName));
  const field = takesText(el) && rendered(el) ? el : takesText(active) ? active : null;
  if (!field) return el ? refuse('readonly', 'the control does not take text') : STALE;
  if (active !== field) field.focus();
  if (focused() !== field && !field.contains(focused())) return refuse('covered', 'the field does not take the focus');
  if (secret) drawAsDots(field);
  if (field.select) field.select();
  else getSelection().selectAllChildren(field);
  return { empty: !(field.value ?? field.innerText).length };
}

const typed = (number) => nodeAt(number)?.value ?? null;
const leave = (number) => nodeAt(number)?.blur();
const stored = (area) => Object.entries(window[area]);

function focus(number) {
  const el = nodeAt(number);
  el?.focus();
  return el ? {} : STALE;
}

function announce(el) {
  for (const type of ['input', 'change']) el.dispatchEvent(new Event(type, { bubbles: true, composed: type === 'input' }));
}

function setValue(number, value) {
  const el = nodeAt(number);
  if (!el) return STALE;
  // Through the prototype, or React does not see the change.
  const { set } = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value'), before = el.value;
  set.call(el, value);
  if (value && !el.value) {
    set.call(el, before);
    return refuse('no_such_option', `"${value}" is not a ${el.type} that the field takes`);
  }
  el.focus();
  announce(el);
  return {};
}

function choose(number, index) {
  const el = nodeAt(number);
  if (!el) return STALE;
  el.focus();
  el.options[index].selected = true;
  announce(el);
  return {};
}

const choicesOf = (number) => [...(nodeAt(number)?.options || [])].map((option) => ({
  label: tidy(option.label), value: option.value, disabled: option.matches(':disabled'),
}));

// The pane that holds the control, else the page, else the largest pane that scrolls.
function paneOf(number) {
  const scrolls = (el) => el.scrollHeight > el.clientHeight + 4 && /auto|scroll/.test(styleOf(el).overflowY);
  let pane = number ? nodeAt(number) : null;
  while (pane && !scrolls(pane)) pane = parentOf(pane);
  if (pane && pane !== document.body) return pane;
  const root = document.scrollingElement, hidden = (el) => (el.scrollHeight - el.clientHeight) * el.clientWidth;
  const panes = [...(overlay() ?? document).querySelectorAll('*')].filter(scrolls).sort((a, b) => b.clientHeight * b.clientWidth - a.clientHeight * a.clientWidth);
  // A page that scrolls a little may hold a list that scrolls a long way.
  return panes.length && (root.scrollHeight <= innerHeight + 4 || (!number && hidden(panes[0]) > 2 * hidden(root))) ? panes[0] : root;
}

const screenful = (pane) => Math.min(pane.clientHeight, innerHeight) * 0.9;

function scroll(number, way) {
  const pane = paneOf(number), page = screenful(pane);
  pane.scrollBy({ top: { up: -page, down: page, top: -pane.scrollHeight, bottom: pane.scrollHeight }[way], behavior: 'instant' });
  return painted();
}

// The control by which a list was found may be gone after the first scroll.
let heldPane = null;
function holdPane(number) {
  heldPane = paneOf(number);
}

// To `top`, or else on by a screen. Gives how far the pane is scrolled.
async function scrollPane(_, top) {
  if (!heldPane?.isConnected) return STALE;
  begin();
  heldPane.scrollTo({ top: top ?? heldPane.scrollTop + screenful(heldPane), behavior: 'instant' });
  await painted();
  return heldPane.scrollTop;
}

// Where to drop something that comes from `from`: past the middle of a row, so that it takes the row's place.
function dropPoint(number, from) {
  const el = nodeAt(number), face = el && faceOf(el);
  if (!face) return el ? refuse('covered', 'the place to drop it is hidden') : STALE;
  face.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  const box = face.getBoundingClientRect(), along = (low, high, most, start) => {
    const near = Math.max(low, 0), far = Math.min(high, most);
    return near + (far - near) * (!from || seen.get(number).role === 'region' || (start >= near && start <= far) ? 0.5 : start < near ? 0.7 : 0.3);
  };
  return { x: along(box.left, box.right, innerWidth, from?.x), y: along(box.top, box.bottom, innerHeight, from?.y) };
}

let submission = null;
window.addEventListener('submit', (event) => (submission = event), true);

// The address of a form that the action made the browser send to another tab.
function formSentToNewTab() {
  if (!submission || submission.defaultPrevented) return null;
  const form = submission.target, button = submission.submitter;
  const target = button?.formTarget || form.target || document.querySelector('base[target]')?.target || '_self';
  return /^_(self|top|parent)$/i.test(target) ? null : button?.hasAttribute('formaction') ? button.formAction : form.action;
}

function start() {
  begin();
  submission = null;
  invalid.clear();
}

const offered = {
  snapshot, start, settle, untilChanged, stateOf, aim, isUnder, throughFrame, painted, selectAll, conceal, typed, focus, setValue,
  choose, choicesOf, scroll, leave, stored, selectPassage, holdPane, scrollPane, dropPoint, looksUnfinished, formSentToNewTab,
};
Object.defineProperty(globalThis, Symbol.for('asusual'), {
  value: Object.freeze({
    nodeAt, adopt,
    // One string crosses the wire several times faster than the same data as objects.
    async call(name, args) {
      unclobberDocument();
      const result = await offered[name](...args);
      // Old libraries give arrays a `toJSON` that encodes them twice.
      return stringify(result ?? null, Array.prototype.toJSON && function (key, value) { return Array.isArray(this[key]) ? this[key] : value; });
    },
  }),
});
