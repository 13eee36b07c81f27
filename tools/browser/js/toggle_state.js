// Infers state that a page shows only by a class, a glyph or a style, such as whether a message is starred.

const ON_GLYPHS = /^[★♥❤☑☒✅◉⚑]\ufe0f?$/u;
const OFF_GLYPHS = /^[☆♡☐⚐○◯]\ufe0f?$/u;
// "archived", "is-flagged", "unread"
const STATE_CLASS = /^([a-z]+[-_]+)?[a-z]{2,}(ed|read)$/;
const MAX_DIMMED_OPACITY = 0.5;
const MIN_SWITCH_ASPECT_RATIO = 1.4; // a squarer "toggle" is more likely to open a menu
const MIN_NOUN_CHARS = 3;
const MAX_SUFFIX_CHARS = 3; // "star" + "red"
const MAX_PEERS = 60;

const childIndex = (el) => [...parentOf(el).children].indexOf(el);
const isDimmed = (el) => styleOf(el).opacity > 0 && styleOf(el).opacity < MAX_DIMMED_OPACITY;

// ("starred", "star"), ("pinned", "pin") and ("liked", "like") all match.
function isParticipleOf(word, noun) {
  if (noun.length < MIN_NOUN_CHARS || word === noun || !word.endsWith('ed')) return false;
  return word.startsWith(noun.replace(/e$/, '')) && word.length - noun.length <= MAX_SUFFIX_CHARS;
}

function isSwitchShaped(el) {
  const box = boxOf(el);
  return Boolean(box) && box.width > MIN_SWITCH_ASPECT_RATIO * box.height;
}

// Returns whether a control without text is switched on, or undefined if the control alone does not show that.
function toggleStateOf(el, name) {
  const text = el.textContent.trim();
  if (hasWords(text)) return undefined;
  const parts = [el, ...el.querySelectorAll('*')].slice(0, MAX_ICON_ELEMENTS);
  const classes = parts.flatMap(classesOf).filter((className) => !isNegatedClass(className));
  const nouns = [...classes, name].flatMap(splitIdentifier);
  const meansOn = (word) => CLASS_WORDS.current.has(word) || nouns.some((noun) => isParticipleOf(word, noun));
  if (classes.map(lastWord).some(meansOn)) return true;
  // A filled glyph may be drawn in both states. `inferCheckedState` decides by the control's peers.
  if (ON_GLYPHS.test(text)) return undefined;
  if (OFF_GLYPHS.test(text)) return false;
  const namesToggle = (word) => CHECKABLE_ROLES.has(word) || (word === 'toggle' && isSwitchShaped(el));
  return classesOf(el).map(lastWord).some(namesToggle) ? false : undefined;
}

// Sets `checked`, `current` and `marks` by comparing peers: visible controls with the same tag, first class and role.
function inferStateFromPeers(controls) {
  const peerGroups = new Map();
  for (const control of controls) {
    if (!control.isShown || !control.el.hasAttribute('class') || isFieldTag(control.el)) continue;
    appendTo(peerGroups, `${tagAndClassOf(control.el)} ${control.role}`, control);
  }
  for (const peers of peerGroups.values()) {
    const iconButtons = peers.filter(
      ({ el, role }) => role === 'button' && !hasWords(el.textContent) && !el.hasAttribute('aria-expanded'),
    );
    inferCheckedState(iconButtons);
    markDimmedButtons(iconButtons);
    markCurrentPageNumber(peers);
    markStateClasses(peers);
  }
}

// If a button is known to be a toggle, so are the buttons at the same position in similar rows.
function inferCheckedState(buttons) {
  for (const { el, info } of buttons) info.checked ??= toggleStateOf(el, info.name ?? '');
  const toggles = buttons.filter(({ info }) => info.checked !== undefined).slice(0, MAX_PEERS);
  for (const { el, info } of buttons) {
    if (info.checked === undefined && toggles.some((toggle) => isSamePlaceInOtherRow(toggle.el, el))) {
      info.checked = ON_GLYPHS.test(el.textContent.trim());
    }
  }
}

function isSamePlaceInOtherRow(first, second) {
  const firstRow = parentOf(first);
  const secondRow = parentOf(second);
  if (firstRow === secondRow || tagAndClassOf(firstRow) !== tagAndClassOf(secondRow)) return false;
  return childIndex(first) === childIndex(second);
}

// Dimming shows a state only if some of the buttons are not dimmed.
function markDimmedButtons(buttons) {
  if (buttons.length <= 1) return;
  const dimmed = buttons.filter(({ el, info }) => !info.disabled && info.checked === undefined && isDimmed(el));
  if (dimmed.length === buttons.length) return;
  for (const { info } of dimmed) info.marks ??= 'dimmed';
}

// In a pager, the one number with more classes than the others is the current page.
function markCurrentPageNumber(peers) {
  const numbered = peers.filter(({ info }) => /^\d+$/.test(info.name)).slice(-MAX_PEERS);
  const pager = numbered.filter(({ el }) => parentOf(el) === parentOf(numbered.at(-1).el));
  if (pager.length <= 1 || pager.some(({ info }) => info.current)) return;
  const current = pager.find(({ el }) =>
    pager.every((other) => other.el === el || classesOf(other.el).length < classesOf(el).length),
  );
  if (current) current.info.current = true;
}

// Marks rows and icon buttons with the state classes, such as "unread", that only some of the peers have.
function markStateClasses(peers) {
  const sharedClasses = peers
    .slice(0, MAX_PEERS)
    .map(({ el }) => classesOf(el))
    .reduce((shared, classes) => shared.filter((name) => classes.includes(name)));
  for (const { el, info, isContainer } of peers) {
    if (info.checked !== undefined || info.marks || (!isContainer && hasWords(el.textContent))) continue;
    const states = classesOf(el)
      .filter((name) => !sharedClasses.includes(name) && STATE_CLASS.test(name))
      .map(lastWord)
      .filter((word) => !CLASS_WORDS.current.has(word) && !CLASS_WORDS.disabled.has(word));
    info.marks = states.join(' ') || undefined;
  }
}
