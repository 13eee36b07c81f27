// What a control is, what it is called and which section it is in. Needs WORDS, and none of the scripts after it.

// Taken before the page can replace them.
const { Map, Set, WeakMap, WeakSet, Promise, Event } = globalThis;
const { getAttribute } = Element.prototype;

const LONGEST_NAME = 200;
const LONGEST_HEADING = 60;
const NATIVE = 'a[href],area[href],button,input,select,textarea,summary';
const HEADINGS = 'h1,h2,h3,h4,h5,h6,[role=heading]';
const FIELDS = new Set(['input', 'select', 'textarea']);
const UNREAD = new Set(['script', 'style', 'noscript', 'template', 'head', 'select', 'textarea', 'datalist']);
const CONTROL_ROLES = new Set([
  'button', 'link', 'checkbox', 'radio', 'switch', 'tab', 'menuitem', 'menuitemcheckbox', 'menuitemradio', 'option',
  'combobox', 'textbox', 'searchbox', 'slider', 'spinbutton', 'treeitem',
]);
const INPUT_ROLES = {
  button: 'button', submit: 'button', reset: 'button', image: 'button', file: 'button', checkbox: 'checkbox',
  radio: 'radio', range: 'slider', number: 'spinbutton', search: 'searchbox', hidden: null,
};
const LANDMARKS = new Map(Object.entries({
  nav: 'nav', navigation: 'nav', header: 'header', banner: 'header', footer: 'footer', contentinfo: 'footer',
  aside: 'aside', complementary: 'aside', main: 'main', dialog: 'dialog', alertdialog: 'dialog', search: 'search',
}));
const KINDS = Object.fromEntries(Object.entries(WORDS).map(([kind, words]) => [kind, new Set(words)]));

const tidy = (text, longest = LONGEST_NAME) =>
  (typeof text === 'string' ? text : '').replace(/[\s\u200b\ue000-\uf8ff]+/g, ' ').trim().slice(0, longest);
const attr = (el, name) => getAttribute.call(el, name);
const parentOf = (node) => node.assignedSlot || node.parentElement || node.parentNode?.host || null;
const hasWords = (text) => /[\p{L}\p{N}]/u.test(text);
const hasLetters = (text) => /\p{L}/u.test(text);
const byId = (el, ids) => (ids || '').split(/\s+/).map((id) => id && el.getRootNode().getElementById?.(id)).filter(Boolean);
const rendered = (el) => el.checkVisibility({ visibilityProperty: true, checkVisibilityCSS: true });

const splitCache = new Map();
function split(text) {
  if (!splitCache.has(text)) {
    if (splitCache.size > 5000) splitCache.clear();
    splitCache.set(text, text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase().match(/[a-z]+|\d+/g) || []);
  }
  return splitCache.get(text);
}

// Utility classes such as `disabled:opacity-50` name a state that the element is not in.
const classCache = new Map([[null, []]]);
function classesOf(el) {
  const names = attr(el, 'class');
  if (!classCache.has(names)) {
    if (classCache.size > 5000) classCache.clear();
    classCache.set(names, names?.split(/\s+/).filter((name) => name && !/[:[]/.test(name)) ?? []);
  }
  return classCache.get(names);
}
const marked = (el, kind) => classesOf(el).some((name) => split(name).some((word) => KINDS[kind].has(word)));
// A class says what an element is by its last word: `panel-title` is a title, `title-bar` is not.
const isA = (el, kind) =>
  classesOf(el).some((name) => KINDS[kind].has(split(name.replace(/(___?|--)(?=\w*\d)[\w-]{4,}$/, '')).at(-1)));

function roleOf(el) {
  const declared = (attr(el, 'role') || '').split(' ')[0];
  if (CONTROL_ROLES.has(declared)) return declared;
  switch (el.localName) {
    case 'a': case 'area': return el.hasAttribute('href') ? 'link' : null;
    case 'button': case 'summary': return 'button';
    case 'select': return el.multiple || el.size > 1 ? 'listbox' : 'combobox';
    case 'textarea': return 'textbox';
    case 'input': return attr(el, 'aria-hidden') === 'true' && el.tabIndex < 0 && el.type === 'text' ? null : el.type in INPUT_ROLES ? INPUT_ROLES[el.type] : el.list ? 'combobox' : 'textbox';
  }
  if (el.hasAttribute('aria-sort')) return [...el.querySelectorAll('a[href],button,[role=button]')].some((inner) => hasWords(inner.textContent)) ? null : 'columnheader';
  return el.hasAttribute('contenteditable') && el.isContentEditable ? 'textbox' : null;
}

function landmarkOf(el) {
  if (attr(el, 'aria-modal') === 'true') return 'dialog';
  const kind = LANDMARKS.get(attr(el, 'role')) || LANDMARKS.get(el.localName);
  const ofSection = (kind === 'header' || kind === 'footer') &&
    el.parentElement?.closest('article,section,aside,main,li,dialog,[role=dialog]');
  return ofSection ? null : kind || null;
}

// The control that an event on this node is meant for. One made by script has no role: call it a button.
function controlAt(node) {
  let pointed = null;
  for (let el = node.nodeType === 1 ? node : parentOf(node); el && el.localName !== 'body'; el = parentOf(el)) {
    if (roleOf(el)) return el;
    if (el.localName === 'label' && el.control) return el.control;
    const above = parentOf(el);
    const startsPointer = getComputedStyle(el).cursor === 'pointer' && (!above || getComputedStyle(above).cursor !== 'pointer');
    if (!pointed && (startsPointer || el.onclick)) pointed = el;
  }
  return pointed;
}

// The words that a node shows, pictures included. Inside a closed menu, those that it would show.
function wordsIn(root, without) {
  if (!root.firstElementChild && !root.shadowRoot) return tidy(root.textContent);
  const shown = rendered(root);
  let text = '';
  const read = (parent) => {
    const slotted = parent.localName === 'slot' && parent.assignedNodes({ flatten: true });
    for (const node of slotted || (parent.shadowRoot || parent).childNodes) {
      if (text.length > 4 * LONGEST_NAME) return;
      if (node.nodeType === 3) text += node.data.replace(/\s+/g, ' ');
      if (node.nodeType !== 1 || node === without || UNREAD.has(node.localName)) continue;
      if (attr(node, 'aria-hidden') === 'true') continue;
      // A label that wraps its field also wraps the field's suggestions.
      if (without && attr(node, 'role') === 'listbox') continue;
      const style = getComputedStyle(node);
      if (style.display === 'none' || (shown && style.visibility === 'hidden')) continue;
      const own = attr(node, 'aria-label') || attr(node, 'alt');
      const gap = own || style.display !== 'inline' || node.localName === 'br' || style.marginLeft !== '0px' ? ' ' : '';
      text += gap;
      if (own) text += own;
      else if (node.localName === 'svg') text += ` ${node.querySelector('title')?.textContent || ''} `;
      else read(node);
      text += gap;
    }
  };
  read(root);
  return tidy(text);
}

// Text that stands beside a field with no label: after a tick box, before anything else.
function wordsBeside(el) {
  const step = el.type === 'checkbox' || el.type === 'radio' ? (node) => node.nextSibling : (node) => node.previousSibling;
  for (let from = el, depth = 0; from && depth < 3; from = from.parentElement, depth++) {
    for (let node = step(from); node; node = step(node)) {
      if (node.nodeType === 1 && (node.type === 'hidden' || !rendered(node))) continue;
      if (node.nodeType === 1 && (node.matches('input,select,textarea,button') || node.querySelector('input,select,textarea,[role=combobox]'))) return '';
      const text = node.nodeType === 3 ? tidy(node.data) : node.nodeType === 1 ? wordsIn(node) : '';
      if (node.nodeType === 1 && depth > 1 && headingIn(node) && !node.matches('label')) return '';
      if (hasWords(text)) return text.length <= LONGEST_HEADING ? text : '';
    }
  }
  return '';
}

const bare = (label) => label.replace(/[\s:*]+$/, '');

function nameOf(el) {
  const referenced = tidy(byId(el, attr(el, 'aria-labelledby')).map((label) => wordsIn(label)).join(' '));
  const given = referenced || tidy(attr(el, 'aria-label'));
  if (given) return bare(given) || given;
  if (el.localName === 'input' && /^(submit|button|reset|image)$/.test(el.type)) {
    return tidy(attr(el, 'alt') || el.value || el.title || (el.type === 'button' ? '' : el.type));
  }
  const field = FIELDS.has(el.localName);
  if (field || el.isContentEditable || /^(combobox|textbox|searchbox|slider|spinbutton)$/.test(attr(el, 'role'))) {
    const label = tidy([...(el.labels || [])].map((one) => wordsIn(one, el) || one.title).join(' '));
    const tip = attr(el, 'placeholder') || attr(el, 'aria-placeholder') || attr(el, 'data-placeholder') || attr(el, 'title');
    // A placeholder such as "0" is an example, not a name.
    return bare(label || (hasLetters(tip || '') && tidy(tip)) || wordsBeside(el) || tidy(tip) || (field || el.isContentEditable ? '' : wordsIn(el)));
  }
  // A header's sort icon often has a label that repeats the header, and changes with each click.
  const text = (el.localName === 'th' && tidy(el.innerText)) || wordsIn(el);
  if (hasWords(text)) return text;
  const tip = attr(el, 'title') || attr(el, 'alt') || el.querySelector('[title]')?.getAttribute('title');
  return tidy(tip) || text || (el.labels?.length ? bare(wordsIn(el.labels[0], el)) : '') || tidy(el.textContent);
}

const leadsAway = (el) => el.hasAttribute('href') && !/^\s*(#(?![/!])|javascript:|$)/i.test(attr(el, 'href'));

// Without the count or the cross that often follows a filter's heading.
function headingWords(node) {
  const text = wordsIn(node).replace(/\s+[^\p{L}\p{N}\s]$/u, ''), count = text.match(/\s+(\(?\d+\)?)$/);
  const apart = count && [...node.querySelectorAll('*')].some((part) => tidy(part.textContent) === count[1]);
  return bare(apart ? text.slice(0, count.index) : text);
}

// The words of a node that heads what follows it; '' if it ends the section before; null if it does neither.
function headingIn(node) {
  if (node.nodeType === 3) return /:\s*$/.test(node.data) && tidy(node.data).length <= LONGEST_HEADING ? bare(tidy(node.data)) : null;
  if (node.nodeType !== 1 || UNREAD.has(node.localName)) return null;
  if (node.localName === 'hr') return '';
  if (node.localName === 'a' && leadsAway(node)) return null;
  // The commonest case by far: an entry of a list that is one link.
  if (node.localName === 'li' && !node.hasAttribute('role') && node.firstElementChild?.localName === 'a' && leadsAway(node.firstElementChild) && hasWords(node.firstElementChild.textContent)) return null;
  if (node.matches('thead th,[role=columnheader]')) return null;
  const real = node.matches(`${HEADINGS},legend,dt,summary,caption`);
  if (!real && (node.childElementCount > 4 || node.control || landmarkOf(node))) return null;
  const linked = [...node.querySelectorAll('a[href]')].some((link) => leadsAway(link) && (real || hasWords(link.textContent) || link.firstElementChild));
  if (node.localName === 'h1' || (real && linked)) return '';
  if (linked || node.querySelector('input,select,textarea,h1,th,[role=columnheader]')) return null;
  if (!rendered(node) && rendered(node.parentElement || node)) return null;
  const text = tidy(node.textContent);
  // "12 results sorted by price" describes the list, and labels nothing.
  if (!hasLetters(text) || text.length > LONGEST_HEADING || /^\d[\d,.]*( \S+){3}/.test(text)) return real ? '' : null;
  const inner = node.querySelector(HEADINGS);
  if (inner && tidy(inner.textContent).length * 2 >= text.length) return headingWords(inner);
  const bold = node.querySelector(':scope > strong,:scope > b');
  if (bold && !node.matches('button,[role]') && !hasWords(text.replace(tidy(bold.textContent), ''))) return headingWords(bold);
  const heads = real || text.endsWith(':') || isA(node, 'heading') || node.matches('label,strong,b,[aria-expanded]:not([aria-haspopup])');
  return heads ? headingWords(node) : null;
}

function labelOfSection(el) {
  if (el.localName === 'fieldset') {
    const legend = el.querySelector(':scope > legend');
    if (legend) return bare(wordsIn(legend));
  }
  if (el.localName === 'main' || el.localName === 'body') return '';
  const label = byId(el, attr(el, 'aria-labelledby'))[0];
  return bare(tidy(label ? wordsIn(label) : attr(el, 'aria-label'), LONGEST_HEADING));
}

// The nearest heading above the control. `known` may be shared while the page does not change.
function groupOf(el, known = new Map()) {
  const passed = [];
  let node = el, group;
  while ((group = known.get(node)) === undefined) {
    passed.push(node);
    const before = node.previousSibling;
    if (before) {
      node = before;
      if ((group = headingIn(node)) !== null) break;
    } else {
      node = parentOf(node);
      group = (node && labelOfSection(node)) || '';
      if (group || !node || node.localName === 'body' || (landmarkOf(node) && landmarkOf(node) !== 'nav')) break;
    }
  }
  for (const each of passed) known.set(each, group);
  return group || null;
}
