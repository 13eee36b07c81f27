// Finds what opens a closed menu or section.

const TOGGLES = 'summary,[aria-expanded],[aria-haspopup],[aria-controls],[data-toggle],[data-bs-toggle],[popovertarget]';

// Whether pressing it only shows or hides something.
function isToggle(el) {
  if (el.type === 'submit' && el.form && !el.matches(TOGGLES)) return false;
  return el.matches(TOGGLES) || (!leadsAway(el) && marked(el, 'toggle'));
}

// A text field, or a plain button that a hidden list floats under, only shows that list when it is pressed.
function dropsDown(el) {
  if (el.localName === 'input') return !(el.type in INPUT_ROLES) || el.type === 'search';
  if (leadsAway(el) || (el.type === 'submit' && el.form)) return false;
  const list = el.nextElementSibling ?? parentOf(el).nextElementSibling;
  return Boolean(list) && !faceOf(list) && /^(absolute|fixed)$/.test(styleOf(list).position) && (list.matches('ul,[role=menu],[role=listbox]') || marked(list, 'menu'));
}

// By the id of what they open, the controls that say so.
function declaredOpeners(controls) {
  const openers = new Map();
  for (const { el } of controls) {
    const target = attr(el, 'data-bs-target') || attr(el, 'data-target') || attr(el, 'href') || '';
    const ids = attr(el, 'aria-controls') || attr(el, 'aria-owns') || attr(el, 'popovertarget') || attr(el, 'commandfor');
    for (const id of (ids || (target[0] === '#' ? target.slice(1) : '')).split(' ')) {
      if (id && (!openers.has(id) || !rendered(openers.get(id)))) openers.set(id, el);
    }
  }
  return openers;
}

// The control that would show a hidden one, or null if it is just not there for the user.
function openerOf(el, page) {
  for (let panel = el; panel && panel !== document.body; panel = parentOf(panel)) {
    if (!page.openers.has(panel)) page.openers.set(panel, openerOfPanel(panel, page));
    const opener = page.openers.get(panel);
    if (opener !== undefined) return opener === el ? null : opener;
  }
  return null;
}

// The row that shows a hidden control while the mouse is over it, going by the page's style rules.
const showsOnHover = (selector, style) => /:hover[ >]/.test(selector) && (style.visibility === 'visible' || !/^(none|)$/.test(style.display) || style.opacity === '1');
function hoverHostOf(el, page) {
  page.hoverRules ??= selectorsWhere(showsOnHover).flatMap((list) => list.split(/,(?![^(]*\))/)).filter((selector) => /:hover[ >]/.test(selector));
  for (const selector of page.hoverRules) {
    const panel = attempt(() => el.closest(selector.replaceAll(':hover', '')), []);
    const host = panel && attempt(() => panel.parentElement.closest(hoveredIn(selector)), []);
    if (host && boxOf(host) && (panel === el || styleOf(el).display !== 'none') && !faceOf(panel, page.folded)) return host;
  }
  return null;
}

// What `:hover` is said of, also inside brackets: `:where(li)` in `ul:is(:where(li):hover *)`.
function hoveredIn(selector) {
  const before = selector.split(/:hover[ >]/)[0], open = [];
  before.split('').forEach((character, at) => (character === '(' ? open.push(at + 1) : character === ')' && open.pop()));
  return before.slice(open.at(-1) ?? 0);
}

// Undefined: ask the panel's parent.
function openerOfPanel(panel, page) {
  const shows = (node) => node && (boxOf(node) || rendered(node)) && !foldedAway(node, page.folded);
  const parent = parentOf(panel);
  if (shows(panel) && boxOf(panel)) return null;
  const declared = page.declared.get(attr(panel, 'id'));
  if (declared && !within(declared, panel)) return declared;
  if (parent?.localName === 'details' && !parent.open && panel.localName !== 'summary') return parent.querySelector('summary');
  const closedHere = shows(parent) || styleOf(panel).display === 'none';
  if (!closedHere) return undefined;
  const labelled = byId(panel, attr(panel, 'aria-labelledby')).find((node) => page.roles.has(node) && !within(node, panel));
  return labelled || (!page.roles.has(panel) && openerBeside(panel, page)) || (shows(parent) && boxOf(parent) ? null : undefined);
}

function openerBeside(panel, page) {
  const parent = parentOf(panel);
  const menu = panel.matches('ul,ol,[role=menu],[role=listbox]') || marked(panel, 'menu');
  // A link opens a menu only where the two make up one entry of a menu bar.
  const mayOpen = (node) => (leadsAway(node) ? parent.localName === 'li' || marked(parent, 'menu') || marked(parent, 'navigation') : node.type !== 'submit' || !node.form);
  const fits = (node) => page.roles.has(node) && (isToggle(node) || (menu && mayOpen(node) && !FIELDS.has(node.localName)));
  let before = panel.previousElementSibling;
  for (let tries = 0; before && tries < 2; before = before.previousElementSibling, tries++) {
    if (fits(before)) return before;
    const inner = [...before.querySelectorAll('*')].slice(0, 12).filter((node) => page.roles.has(node));
    if (inner.length <= 2 && inner.some(fits)) return inner.findLast(fits);
  }
  if (page.roles.has(parent)) return parent;
  const after = panel.nextElementSibling;
  return after && page.roles.has(after) && isToggle(after) && !after.hasAttribute('aria-controls') ? after : null;
}
