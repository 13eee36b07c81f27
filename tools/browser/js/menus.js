// Finds the opener of a hidden control: the element that reveals its menu or section when clicked or hovered over.

const TOGGLES =
  'summary,[aria-expanded],[aria-haspopup],[aria-controls],[data-toggle],[data-bs-toggle],[popovertarget]';
// `:hover` on an ancestor of the styled element, as in "li:hover > ul".
const ANCESTOR_HOVER = /:hover[ >]/;
// Limits on the search for an opener among the siblings before a panel.
const MAX_OPENER_DISTANCE = 2;
const MAX_OPENER_DESCENDANTS = 12;
const MAX_CONTROLS_IN_PANEL_HEADER = 2;

// Returns whether clicking the element only shows or hides something.
function isToggle(el) {
  if (el.matches(TOGGLES)) return true;
  return !isSubmitButton(el) && !isNavigatingLink(el) && hasClassWord(el, 'toggle');
}

// Returns whether a click can only open a list: this is a text field, or a plain button before a hidden, floating list.
function opensDropDown(el) {
  if (el.localName === 'input') return !(el.type in ROLE_BY_INPUT_TYPE) || el.type === 'search';
  if (isNavigatingLink(el) || isSubmitButton(el)) return false;
  const list = el.nextElementSibling ?? parentOf(el).nextElementSibling;
  if (!list || visibleTargetOf(list) || !isFloating(list)) return false;
  return list.matches('ul,[role=menu],[role=listbox]') || hasClassWord(list, 'menu');
}

// Returns a map from an element's id to the control whose attributes say that it opens that element. A rendered
// control is preferred.
function findDeclaredOpeners(controls) {
  const openers = new Map();
  for (const { el } of controls) {
    const target = attr(el, 'data-bs-target') || attr(el, 'data-target') || attr(el, 'href') || '';
    const ids =
      attr(el, 'aria-controls') ||
      attr(el, 'aria-owns') ||
      attr(el, 'popovertarget') ||
      attr(el, 'commandfor') ||
      (target[0] === '#' ? target.slice(1) : '');
    for (const id of ids.split(' ')) {
      if (id && (!openers.has(id) || !isRendered(openers.get(id)))) openers.set(id, el);
    }
  }
  return openers;
}

// Returns the element to click in order to reveal a hidden control, or null if there is none.
function openerOf(el, page) {
  for (let panel = el; panel && panel !== document.body; panel = parentOf(panel)) {
    if (!page.openerCache.has(panel)) page.openerCache.set(panel, openerOfPanel(panel, page));
    const opener = page.openerCache.get(panel);
    if (opener !== undefined) return opener === el ? null : opener;
  }
  return null;
}

// Returns the panel's opener, null if it has none, or undefined if the search should go on with the panel's parent.
function openerOfPanel(panel, page) {
  const isDisplayed = (el) => el && (boxOf(el) || isRendered(el)) && !isCollapsed(el, page.collapsedCache);
  if (isDisplayed(panel) && boxOf(panel)) return null;
  const declared = page.declaredOpeners.get(attr(panel, 'id'));
  if (declared && !isInside(declared, panel)) return declared;
  const parent = parentOf(panel);
  if (parent?.localName === 'details' && !parent.open && panel.localName !== 'summary') {
    return parent.querySelector('summary');
  }
  const isHiddenItself = isDisplayed(parent) || styleOf(panel).display === 'none';
  if (!isHiddenItself) return undefined;
  const labels = elementsByIds(panel, attr(panel, 'aria-labelledby'));
  const labellingControl = labels.find((label) => page.roles.has(label) && !isInside(label, panel));
  if (labellingControl) return labellingControl;
  const adjacent = !page.roles.has(panel) && adjacentOpener(panel, page);
  if (adjacent) return adjacent;
  return isDisplayed(parent) && boxOf(parent) ? null : undefined;
}

// Returns the likely opener just before, around or just after a hidden panel, or null.
function adjacentOpener(panel, page) {
  const parent = parentOf(panel);
  const isMenu = panel.matches('ul,ol,[role=menu],[role=listbox]') || hasClassWord(panel, 'menu');
  const mayOpenMenu = (el) => {
    if (isFieldTag(el)) return false;
    if (!isNavigatingLink(el)) return !isSubmitButton(el);
    // A link opens a menu only if the two make up one entry of a menu bar.
    return parent.localName === 'li' || hasClassWord(parent, 'menu') || hasClassWord(parent, 'navigation');
  };
  const isOpener = (el) => page.roles.has(el) && (isToggle(el) || (isMenu && mayOpenMenu(el)));

  let sibling = panel.previousElementSibling;
  for (let distance = 0; sibling && distance < MAX_OPENER_DISTANCE; distance++) {
    if (isOpener(sibling)) return sibling;
    const descendants = [...sibling.querySelectorAll('*')].slice(0, MAX_OPENER_DESCENDANTS);
    const controls = descendants.filter((el) => page.roles.has(el));
    const opener = controls.length <= MAX_CONTROLS_IN_PANEL_HEADER && controls.findLast(isOpener);
    if (opener) return opener;
    sibling = sibling.previousElementSibling;
  }
  if (page.roles.has(parent)) return parent;
  const next = panel.nextElementSibling;
  return next && page.roles.has(next) && isToggle(next) && !next.hasAttribute('aria-controls') ? next : null;
}

function revealsOnHover(selector, style) {
  if (!ANCESTOR_HOVER.test(selector)) return false;
  return style.visibility === 'visible' || !/^(none|)$/.test(style.display) || style.opacity === '1';
}

// Returns the element to hover over in order to reveal a hidden control, according to the style rules, or null.
function hoverOpenerOf(el, page) {
  page.hoverSelectors ??= selectorsWhere(revealsOnHover)
    .flatMap((selectorList) => selectorList.split(/,(?![^(]*\))/)) // at commas outside brackets
    .filter((selector) => ANCESTOR_HOVER.test(selector));
  for (const selector of page.hoverSelectors) {
    const panel = tryRead(() => el.closest(selector.replaceAll(':hover', '')));
    const opener = panel && tryRead(() => panel.parentElement.closest(hoveredPartOf(selector)));
    if (!opener || !boxOf(opener)) continue;
    const wouldShow = panel === el || styleOf(el).display !== 'none';
    if (wouldShow && !visibleTargetOf(panel, page.collapsedCache)) return opener;
  }
  return null;
}

// Returns the part of a selector that `:hover` applies to. "nav li:hover > ul" gives "nav li", and
// "ul:is(:where(li):hover *)" gives ":where(li)".
function hoveredPartOf(selector) {
  const prefix = selector.split(ANCESTOR_HOVER)[0];
  const openBracketEnds = [];
  for (let index = 0; index < prefix.length; index++) {
    if (prefix[index] === '(') openBracketEnds.push(index + 1);
    else if (prefix[index] === ')') openBracketEnds.pop();
  }
  return prefix.slice(openBracketEnds.at(-1) ?? 0);
}
