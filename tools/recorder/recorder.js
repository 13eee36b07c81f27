// Reports the user's actions and visits to Python. Runs in an isolated world, which the page's scripts cannot reach.
//
// Python supplies `send`, and the scripts that `with_naming_helpers` adds. A report replaces any earlier one with the
// same key, so that a run of keystrokes becomes one event.

const SAME_VISIT_MS = 1000; // pages that search as you type rewrite their URL on every key
const ENTER_CLICK_MS = 200; // pressing Enter in a form also clicks its submit button
const MIDDLE_BUTTON = 1;
const TYPED_ROLES = new Set(['textbox', 'searchbox', 'spinbutton', 'slider']);
const SECRET_AUTOCOMPLETE = /password|one-time-code|(^|\s)cc-|street-address|address-line/;
// At least 13 digits, as in "4111 1111 1111 1111".
const CARD_NUMBER = /(\d[ -]?){13}/;

const documentId = Math.random().toString(36).slice(2);
const previousValues = new WeakMap();
const secretFields = new WeakSet();
let reportCount = 0;
let lastTimestamp = 0;
let enterPressedAt = 0;
let currentTyping = null; // {el, fields} while the user types in one field
let currentVisit = null; // {key, time, urlChangedAt, url, path, title, hasAction}

// Returns a key and a time for a new report. Times never repeat, so that an action sorts before its effect.
function newReportKey() {
  reportCount++;
  lastTimestamp = Math.max(Date.now(), lastTimestamp + 1);
  return { key: `${documentId}:${reportCount}`, time: lastTimestamp };
}

const report = (fields) => send(JSON.stringify({ page: documentId, ...fields }));
const pageInfo = () => (window === top ? { url: location.href, title: document.title } : {});
// Unlike the event's `target`, this can be inside a shadow root.
const eventTarget = (event) => event.composedPath()[0];
const isField = (el) => el.isContentEditable || (isFieldTag(el) && roleOf(el) !== 'button');
const nameAndIdOf = (el) => `${attr(el, 'name') || ''} ${attr(el, 'id') || ''}`;

function fieldValueOf(el) {
  if (el.localName === 'select') return selectedLabels(el);
  return el.isContentEditable ? el.innerText : el.value;
}

// Returns whether the field's value must not be recorded. It stays secret after "show password" has unmasked it.
function isSecret(el) {
  const isMasked = (getComputedStyle(el).webkitTextSecurity || 'none') !== 'none';
  if (el.type === 'password' || isMasked || SECRET_AUTOCOMPLETE.test(attr(el, 'autocomplete') || '')) {
    secretFields.add(el);
  }
  return secretFields.has(el);
}

function actionFields(action, el) {
  // An element that only a script makes clickable has no role.
  const target = { role: roleOf(el) || 'button', name: nameOf(el) || null, group: groupOf(el) };
  return { ...newReportKey(), ...pageInfo(), action, target };
}

function valueFields(el) {
  return isSecret(el) ? {} : { value: fieldValueOf(el), previous: previousValues.get(el), markup: nameAndIdOf(el) };
}

function reportAction(action, el, fields = {}) {
  currentTyping = null;
  if (currentVisit) currentVisit.hasAction = true;
  report({ ...actionFields(action, el), ...fields });
}

function reportTyping(el) {
  if (currentTyping?.el !== el) currentTyping = { el, fields: actionFields('type', el) };
  // Typing that began before this visit is its cause, as in a search that updates the URL.
  if (currentVisit && currentVisit.time < currentTyping.fields.time) currentVisit.hasAction = true;
  report({ ...currentTyping.fields, ...valueFields(el) });
}

function* textInputsIn(root) {
  for (const el of root.querySelectorAll('*')) {
    if (el.localName === 'input' && isField(el) && !CHECKABLE_ROLES.has(roleOf(el))) yield el;
    if (el.shadowRoot) yield* textInputsIn(el.shadowRoot);
  }
}

// Returns the fields that a screenshot could show, for screenshots.py. Those scrolled out of view count too, as the
// user may be scrolling.
globalThis.asusualFields = () => {
  unclobberDocument();
  const fields = [];
  for (const el of textInputsIn(document)) {
    // Hidden fields are tested too, because `isSecret` remembers them.
    const secret = isSecret(el) || CARD_NUMBER.test(el.value);
    if (el.checkVisibility({ visibilityProperty: true })) {
      fields.push({ secret, label: `${nameOf(el) || ''} ${nameAndIdOf(el)}` });
    }
  }
  return fields;
};

// Listens for events that the user caused, before the page's own handlers on the target run.
function onUserEvent(type, handler) {
  const listener = (event) => {
    if (!event.isTrusted) return;
    unclobberDocument();
    event.composedPath().forEach(unclobberForm);
    handler(event);
  };
  document.addEventListener(type, listener, true);
}

onUserEvent('focusin', (event) => {
  const el = eventTarget(event);
  if (el.nodeType === ELEMENT_NODE && isField(el) && !isSecret(el) && currentTyping?.el !== el) {
    previousValues.set(el, fieldValueOf(el));
  }
});

// The click may be on "show password".
onUserEvent('pointerdown', () => {
  for (const el of document.querySelectorAll('input[type=password]')) secretFields.add(el);
});

// Unlike `change`, `input` bubbles out of shadow roots.
onUserEvent('input', (event) => {
  const el = eventTarget(event);
  if (isCheckboxOrRadio(el)) {
    reportAction(el.checked ? 'check' : 'uncheck', el);
  } else if (el.localName === 'select') {
    reportAction('select', el, valueFields(el));
    previousValues.set(el, fieldValueOf(el));
  } else if (el.type !== 'file') {
    reportTyping(el);
  }
});

onUserEvent('keydown', (event) => {
  const el = eventTarget(event);
  if (event.key !== 'Enter' || event.isComposing || event.repeat || el.nodeType !== ELEMENT_NODE) return;
  const role = roleOf(el);
  // Some search boxes are a <textarea> with another role.
  const isSingleLine = el.localName === 'input' || (el.localName === 'textarea' && role !== 'textbox');
  if (isSingleLine && (TYPED_ROLES.has(role) || role === 'combobox')) {
    enterPressedAt = Date.now();
    reportAction('submit', el);
    if (!isSecret(el)) previousValues.set(el, fieldValueOf(el));
  }
});

function onClick(event) {
  const el = controlAt(eventTarget(event));
  // `detail` is 0 for a click that came from the keyboard.
  const isCausedByEnter = !event.detail && Date.now() - enterPressedAt < ENTER_CLICK_MS;
  if (!el || isField(el) || isCausedByEnter) return;
  const role = roleOf(el);
  if (!CHECKABLE_ROLES.has(role)) {
    reportAction('click', el);
    return;
  }
  // The page has not yet handled the click, so this is the state before it.
  const unchecks = attr(el, 'aria-checked') === 'true' && !role.endsWith('radio');
  reportAction(unchecks ? 'uncheck' : 'check', el);
}

onUserEvent('click', onClick);
onUserEvent('auxclick', (event) => {
  if (event.button === MIDDLE_BUTTON) onClick(event);
});

// Starts a new visit, or updates the current one if the page has only just rewritten its query or fragment.
function onNavigate() {
  if (currentVisit?.url === location.href) return;
  const isRewrite =
    currentVisit &&
    !currentVisit.hasAction &&
    Date.now() - currentVisit.urlChangedAt < SAME_VISIT_MS &&
    currentVisit.path === location.pathname;
  const { key, time } = isRewrite ? currentVisit : newReportKey();
  currentVisit = { key, time, urlChangedAt: Date.now(), url: location.href, path: location.pathname };
  reportVisit();
}

// Reports the current visit with the present title, unless the user has already acted on the page.
function reportVisit() {
  if (currentVisit.url !== location.href || currentVisit.hasAction) return;
  currentVisit.title = document.title;
  report({ key: currentVisit.key, time: currentVisit.time, action: 'visit', ...pageInfo() });
}

if (window === top) {
  onNavigate();
  globalThis.navigation?.addEventListener('currententrychange', onNavigate);
  // A single-page app sets the title once it has rendered the page, which is after the URL changed.
  const titleObserver = new MutationObserver(() => {
    if (currentVisit.title !== document.title) reportVisit();
  });
  titleObserver.observe(document, { subtree: true, childList: true, characterData: true });
}
