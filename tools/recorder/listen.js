// Reports the person's own actions and visits. Runs in an isolated world, which the page cannot reach.
// Needs `send`, and the browser's naming functions. A report with the key of an earlier one replaces it.

const SAME_VISIT_MS = 1000; // pages that search as you type rewrite their URL on every key
const ENTER_CLICK_MS = 200; // Enter in a form also clicks its button
const TYPED = new Set(['textbox', 'searchbox', 'spinbutton', 'slider']);
const TICKED = new Set(['checkbox', 'radio', 'switch', 'menuitemcheckbox', 'menuitemradio']);
const SECRET_HINT = /password|one-time-code|(^|\s)cc-|street-address|address-line/;
const CARD_NUMBER = /(\d[ -]?){13}/;

const page = Math.random().toString(36).slice(2);
const before = new WeakMap();
const secret = new WeakSet();
let count = 0, lastTime = 0, entry = null, visit = null, enteredAt = 0;

// Never twice the same, so that an action sorts before its effect.
const now = () => (lastTime = Math.max(Date.now(), lastTime + 1));
const fresh = () => ({ key: `${page}:${++count}`, time: now() });
const report = (fields) => send(JSON.stringify({ page, ...fields }));
const here = () => (window === top ? { url: location.href, title: document.title } : {});
const origin = (event) => event.composedPath()[0];
const isField = (el) => el.isContentEditable || (FIELDS.has(el.localName) && roleOf(el) !== 'button');
const describe = (el) => ({ role: roleOf(el) || 'button', name: nameOf(el) || null, group: groupOf(el) });

function valueOf(el) {
  if (el.localName === 'select') return [...el.selectedOptions].map((option) => tidy(option.label)).join(', ');
  return el.isContentEditable ? el.innerText : el.value;
}

// A field stays secret after "show password" has made it plain text.
function isSecret(el) {
  const masked = (getComputedStyle(el).webkitTextSecurity || 'none') !== 'none';
  if (el.type === 'password' || masked || SECRET_HINT.test(attr(el, 'autocomplete') || '')) secret.add(el);
  return secret.has(el);
}

function act(action, el, fields = {}) {
  entry = null;
  if (visit) visit.acted = true;
  report({ ...fresh(), ...here(), action, target: describe(el), ...fields });
}

const markupOf = (el) => `${attr(el, 'name') || ''} ${attr(el, 'id') || ''}`;

function values(el) {
  return isSecret(el) ? {} : { value: valueOf(el), previous: before.get(el), markup: markupOf(el) };
}

function* inputsUnder(root) {
  for (const el of root.querySelectorAll('*')) {
    if (el.localName === 'input' && isField(el) && !TICKED.has(roleOf(el))) yield el;
    if (el.shadowRoot) yield* inputsUnder(el.shadowRoot);
  }
}

// The fields that a screenshot could show. Those scrolled out of view count, as the person may be scrolling.
globalThis.asusualFields = () => {
  unclobberDocument();
  return [...inputsUnder(document)]
    .map((el) => ({ el, secret: isSecret(el) || CARD_NUMBER.test(el.value) }))
    .filter(({ el }) => el.checkVisibility({ visibilityProperty: true }))
    .map(({ el, secret }) => ({ secret, label: `${nameOf(el) || ''} ${markupOf(el)}` }));
};

function typed(el) {
  if (entry?.el !== el) entry = { el, fields: { ...fresh(), ...here(), action: 'type', target: describe(el) } };
  if (visit && visit.time < entry.fields.time) visit.acted = true;
  report({ ...entry.fields, ...values(el) });
}

function on(type, handler) {
  document.addEventListener(type, (event) => {
    if (!event.isTrusted) return;
    unclobberDocument();
    event.composedPath().forEach(unclobberForm);
    handler(event);
  }, true);
}

on('focusin', (event) => {
  const el = origin(event);
  if (el.nodeType === 1 && isField(el) && !isSecret(el) && entry?.el !== el) before.set(el, valueOf(el));
});

on('pointerdown', () => document.querySelectorAll('input[type=password]').forEach((el) => secret.add(el)));

// Unlike `change`, `input` comes out of shadow roots.
on('input', (event) => {
  const el = origin(event);
  if (el.type === 'checkbox' || el.type === 'radio') {
    act(el.checked ? 'check' : 'uncheck', el);
  } else if (el.localName === 'select') {
    act('select', el, values(el));
    before.set(el, valueOf(el));
  } else if (el.type !== 'file') {
    typed(el);
  }
});

on('keydown', (event) => {
  const el = origin(event);
  if (event.key !== 'Enter' || event.isComposing || event.repeat || el.nodeType !== 1) return;
  const role = roleOf(el);
  const oneLine = el.localName === 'input' || (el.localName === 'textarea' && role !== 'textbox');
  if (oneLine && (TYPED.has(role) || role === 'combobox')) {
    enteredAt = Date.now();
    act('submit', el);
    if (!isSecret(el)) before.set(el, valueOf(el));
  }
});

function clicked(event) {
  const el = controlAt(origin(event));
  if (!el || isField(el) || (!event.detail && Date.now() - enteredAt < ENTER_CLICK_MS)) return;
  const role = roleOf(el);
  // The page has not yet handled the click, so this is the state before it.
  const wasOn = attr(el, 'aria-checked') === 'true' && !role?.endsWith('radio');
  act(TICKED.has(role) ? (wasOn ? 'uncheck' : 'check') : 'click', el);
}
on('click', clicked);
on('auxclick', (event) => event.button === 1 && clicked(event));

function arrived() {
  if (visit?.url === location.href) return;
  const rewritten = visit && !visit.acted && Date.now() - visit.at < SAME_VISIT_MS && visit.path === location.pathname;
  const { key, time } = rewritten ? visit : fresh();
  visit = { key, time, at: Date.now(), url: location.href, path: location.pathname };
  titled();
}

function titled() {
  if (visit.url !== location.href || visit.acted) return;
  visit.title = document.title;
  report({ key: visit.key, time: visit.time, action: 'visit', ...here() });
}

if (window === top) {
  arrived();
  globalThis.navigation?.addEventListener('currententrychange', arrived);
  // Scripts set the title when they have drawn the page, which is after the URL changed.
  new MutationObserver(() => visit.title !== document.title && titled())
    .observe(document, { subtree: true, childList: true, characterData: true });
}
