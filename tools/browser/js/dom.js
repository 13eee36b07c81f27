// Helpers for text, attributes and class names. Shared with the recorder.
//
// WORDS, which page_script.py defines, holds the `markup` word lists of core/vocabulary/browser.toml. A `kind` is the
// name of one of those lists.

// Saved before the page's own scripts can replace them.
const { Map, Set, WeakMap, WeakSet, Promise, Event } = globalThis;
const { getAttribute } = Element.prototype;

const ELEMENT_NODE = 1;
const TEXT_NODE = 3;
const MAX_NAME_CHARS = 200;
const MAX_HEADING_CHARS = 60;
const MAX_CACHE_ENTRIES = 5000;

const NATIVE_CONTROLS = 'a[href],area[href],button,input,select,textarea,summary';
const HEADINGS = 'h1,h2,h3,h4,h5,h6,[role=heading]';
const FIELD_TAGS = new Set(['input', 'select', 'textarea']);
const NON_TEXT_TAGS = new Set(['script', 'style', 'noscript', 'template', 'head', 'select', 'textarea', 'datalist']);
const CLASS_WORDS = Object.fromEntries(Object.entries(WORDS).map(([kind, words]) => [kind, new Set(words)]));
// The hash that a build tool appends to a class, as in "title__3xK9a".
const CLASS_HASH = /(___?|--)(?=\w*\d)[\w-]{4,}$/;

// Collapses whitespace, drops icon-font glyphs and truncates. Returns '' for anything but a string.
function normalizeText(text, maxChars = MAX_NAME_CHARS) {
  if (typeof text !== 'string') return '';
  return text.replace(/[\s\u200b\ue000-\uf8ff]+/g, ' ').trim().slice(0, maxChars);
}

// "Email: *" -> "Email"
const trimLabel = (label) => label.replace(/[\s:*]+$/, '');
const hasWords = (text) => /[\p{L}\p{N}]/u.test(text);
const hasLetters = (text) => /\p{L}/u.test(text);

const attr = (el, name) => getAttribute.call(el, name);
// Returns the parent in the flat tree, which passes through slots and shadow roots.
const parentOf = (node) => node.assignedSlot || node.parentElement || node.parentNode?.host || null;
const isRendered = (el) => el.checkVisibility({ visibilityProperty: true, checkVisibilityCSS: true });
const isFieldTag = (el) => FIELD_TAGS.has(el.localName);
const isCheckboxOrRadio = (el) => el.type === 'checkbox' || el.type === 'radio';
const selectedLabels = (select) => [...select.selectedOptions].map((option) => normalizeText(option.label)).join(', ');

// Returns whether the element has an `href` that leads somewhere. "#/cart" and "#!cart" do, as they are routes of a
// single-page app; "#", "#top" and "javascript:" do not.
const isNavigatingLink = (el) => el.hasAttribute('href') && !/^\s*(#(?![/!])|javascript:|$)/i.test(attr(el, 'href'));

// Returns the elements that a space-separated list of ids refers to, within the document or shadow root of `el`.
function elementsByIds(el, ids) {
  return (ids || '').split(/\s+/).map((id) => id && el.getRootNode().getElementById?.(id)).filter(Boolean);
}

const identifierCache = new Map();

// "addToCart-btn2" -> ['add', 'to', 'cart', 'btn', '2']
function splitIdentifier(text) {
  if (!identifierCache.has(text)) {
    if (identifierCache.size > MAX_CACHE_ENTRIES) identifierCache.clear();
    const spaced = text.replace(/([a-z])([A-Z])/g, '$1 $2').toLowerCase();
    identifierCache.set(text, spaced.match(/[a-z]+|\d+/g) || []);
  }
  return identifierCache.get(text);
}

const classCache = new Map([[null, []]]);

// Returns the element's classes, except conditional ones such as "disabled:opacity-50", which name a state that the
// element may not be in.
function classesOf(el) {
  const names = attr(el, 'class');
  if (!classCache.has(names)) {
    if (classCache.size > MAX_CACHE_ENTRIES) classCache.clear();
    classCache.set(names, names?.split(/\s+/).filter((name) => name && !/[:[]/.test(name)) ?? []);
  }
  return classCache.get(names);
}

const lastWord = (identifier) => splitIdentifier(identifier).at(-1) ?? '';
const hasWordOfKind = (identifier, kind) => splitIdentifier(identifier).some((word) => CLASS_WORDS[kind].has(word));
const hasClassWord = (el, kind) => classesOf(el).some((name) => hasWordOfKind(name, kind));

// Returns whether one of the element's classes ends in a word of this kind. The last word says what the element is:
// "panel-title" is a title, but "title-bar" is not.
function classEndsWith(el, kind) {
  return classesOf(el).some((name) => CLASS_WORDS[kind].has(lastWord(name.replace(CLASS_HASH, ''))));
}
