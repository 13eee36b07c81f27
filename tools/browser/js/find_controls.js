// Walks the page and finds its controls: those with a role, and those that only a script or a style makes clickable.
//
// A control is an object that later steps of the snapshot add to:
//   el, role, region   the DOM element, its ARIA role, and the landmark that it is in
//   isDraggable
//   isScripted         it has no role in the markup
//   isDistinct         it is scripted, and remains a control even inside another scripted control
//   containedBy        the element of the nearest control around it
//   similarLinks       see link_lists.js
//   isShown, target    whether the user can see it, and the element to click (see `visibleTargetOf`)
//   isCovered          something lies over it
//   opener             for a hidden control, the element that reveals it
//   showsOnHover       the opener is hovered over, not clicked
//   isContainer        its content is read into the outline, like the rest of the page
//   info               the fields of core.page.Element, which are sent to Python

const NEVER_CONTROLS = new Set([
  'html', 'body', 'form', 'main', 'iframe', 'table', 'thead', 'tbody', 'ul', 'ol', 'canvas',
]);
const POINTER_CURSOR = /^(pointer|grab|move)$/;
// Attributes that delegated event handlers commonly look for. The handlers themselves cannot be inspected.
const INTERACTIVE_ATTRIBUTES =
  '[data-action],[data-toggle],[data-bs-toggle],[hx-get],[hx-post],[aria-expanded],[aria-haspopup],[aria-pressed]';
const MAX_ADVERT_CHARS = 400;
const MAX_COMPARED_CHARS = 1000;
const MIN_OWN_TEXT_CHARS = 3; // less than this is an icon or a separator
const MAX_SPACER_HEIGHT_PX = 8;
// The tallest that a clickable element can be, as a share of the viewport, before it is taken for a container.
const MAX_BUTTON_HEIGHT_SHARE = 1 / 2;
const MAX_ROW_HEIGHT_SHARE = 1 / 3;
const MAX_UNDECLARED_ROW_HEIGHT_SHARE = 1 / 4;

const reportedHosts = new WeakSet();
let pointerSelector = null; // built on first use in each walk

// Walks the flat tree, through shadow roots and slots. Returns the controls, and what else the snapshot needs from
// the walk.
function findControls() {
  const scan = { controls: [], allElements: [], shadowRoots: [], frames: [], adverts: [], mayHaveClosedRoots: false };
  pointerSelector = null;
  if (document.body) scanElement(document.body, { delegated: delegatedSelector(document, '') }, scan);
  scan.controls = scan.controls.filter((control) => !duplicatesOuterControl(control));
  addDropAreas(scan);
  return scan;
}

// Adds an element and its descendants to `scan`. `inherited` is {region, cursor, isInControl, delegated}.
function scanElement(el, inherited, scan) {
  unclobberForm(el);
  const tag = el.localName;
  if (NON_TEXT_TAGS.has(tag) && !FIELD_TAGS.has(tag)) return;
  scan.allElements.push(el);

  const role = roleOf(el);
  const shadowRoot = shadowOf(el);
  const startsAdvert = inherited.region !== 'advert' && !role && isAdvert(el);
  const region = startsAdvert || inherited.region === 'advert' ? 'advert' : landmarkOf(el) || inherited.region;
  const cursor = role ? 'pointer' : styleOf(el).cursor;
  if (startsAdvert) scan.adverts.push(el);
  if (role) scan.controls.push({ el, role, region, isDraggable: isDraggable(el) });
  if (tag === 'iframe' || tag === 'frame') scan.frames.push(el);
  if (shadowRoot) scan.shadowRoots.push(shadowRoot);
  else if (!role && mayHaveClosedRoot(el)) scan.mayHaveClosedRoots = true;

  const firstInnerIndex = scan.controls.length;
  if (tag !== 'svg' && !FIELD_TAGS.has(tag) && (shadowRoot || tag === 'slot' || el.firstElementChild)) {
    // Comboboxes and tree items have clickable parts of their own. Other controls, and labels, are clicked as a whole.
    const isInControl =
      inherited.isInControl || (role && role !== 'combobox' && role !== 'treeitem') || (tag === 'label' && el.control);
    const delegated = pressTargets.has(el) ? delegatedSelector(el, inherited.delegated) : inherited.delegated;
    const context = { region, cursor, isInControl, delegated };
    if ((tag === 'ul' || tag === 'ol') && !isInControl) {
      visitListRows(el, scan.controls, (row) => scanElement(row, context, scan));
    } else {
      const children = tag === 'slot' ? slottedElements(el) : (shadowRoot || el).children;
      for (const child of children) scanElement(child, context, scan);
    }
  }

  if (role) {
    setContainedBy(scan.controls.slice(firstInnerIndex), el);
  } else if (!inherited.isInControl && !NEVER_CONTROLS.has(tag) && !cursor.endsWith('resize')) {
    const signs = clickSignsOf(el, cursor, inherited);
    if (signs && isOwnControl(el, scan.controls.slice(firstInnerIndex), signs)) {
      const inner = scan.controls.splice(firstInnerIndex).filter((other) => !other.isScripted || other.isDistinct);
      setContainedBy(inner, el);
      scan.controls.push(scriptedControl(el, region, cursor, signs), ...inner);
    }
  }
}

const slottedElements = (slot) => (slot.assignedNodes().length ? slot.assignedElements() : slot.children);
const isDraggable = (el) => attr(el, 'draggable') === 'true';

function setContainedBy(controls, el) {
  for (const control of controls) control.containedBy ??= el;
}

function scriptedControl(el, region, cursor, { isDistinct }) {
  const role = el.localName === 'th' || attr(el, 'role') === 'columnheader' ? 'columnheader' : 'button';
  const hasDragCursor = /^(grab|move)$/.test(cursor);
  return { el, role, region, isScripted: true, isDistinct, isDraggable: isDraggable(el) || hasDragCursor };
}

// Returns the signs that an element without a role takes clicks, or null if it does not seem to.
function clickSignsOf(el, cursor, inherited) {
  const tag = el.localName;
  const hasPointer = POINTER_CURSOR.test(cursor) && (inherited.cursor !== cursor || hasOwnPointerCursor(el));
  const hasHandler = Boolean(pressTargets.has(el) || el.onclick || el.onmousedown || isDraggable(el));
  if (!hasPointer && !hasHandler && !mayHaveDelegatedHandler(el, inherited.delegated)) return null;
  if (tag === 'label' && (el.control || el.htmlFor || !hasPointer)) return null;
  const isCheckboxDecoration =
    !hasHandler &&
    !el.textContent.trim() &&
    el.previousElementSibling?.matches('input[type=checkbox],input[type=radio]');
  if (isCheckboxDecoration) return null;
  const isDistinct = hasHandler || (inherited.cursor === cursor && hasPointer) || el.matches(INTERACTIVE_ATTRIBUTES);
  return { hasPointer, hasHandler, isDistinct };
}

function mayHaveDelegatedHandler(el, jQuerySelector) {
  if (el.localName === 'li' && (pressTargets.has(el.parentNode) || el.parentNode.onclick)) return true;
  if (jQuerySelector && el.matches(jQuerySelector)) return true;
  return el.hasAttributes() && el.matches(INTERACTIVE_ATTRIBUTES);
}

const setsPointerCursor = (selector, style) => POINTER_CURSOR.test(style.cursor) && !selector.includes('*');

// Returns whether a style rule gives this very element a pointer cursor. The cursor is inherited, so the computed
// style cannot tell a clickable star from plain text in a clickable row.
function hasOwnPointerCursor(el) {
  if (!el.hasAttributes() || (el instanceof SVGElement && el.localName !== 'svg')) return false;
  pointerSelector ??= `:is(${selectorsWhere(setsPointerCursor).join(',')})`;
  return POINTER_CURSOR.test(el.style?.cursor) || el.matches(pointerSelector);
}

// Returns whether an element that takes clicks is itself a control, rather than a container that listens on behalf of
// the controls inside it.
function isOwnControl(el, innerControls, { hasPointer, hasHandler }) {
  const textLength = normalizeText(el.textContent, MAX_COMPARED_CHARS).length;
  const isVisible = (control) => (isFieldTag(control.el) ? visibleTargetOf(control.el) : boxOf(control.el));
  const visible = isRendered(el) ? innerControls.filter(isVisible) : innerControls;
  if (!visible.length) return hasPointer || (textLength <= MAX_NAME_CHARS && isLowerThan(el, MAX_BUTTON_HEIGHT_SHARE));
  if (visible.every((control) => control.isScripted && !control.isDistinct)) {
    return hasPointer || (hasHandler && visible.length === 1);
  }
  // A clickable row has text of its own. A wrapper around a link or a field has none.
  let ownTextLength = textLength;
  for (const control of visible) {
    if (!control.containedBy) ownTextLength -= normalizeText(labelOrText(control.el), MAX_COMPARED_CHARS).length;
  }
  return ownTextLength >= MIN_OWN_TEXT_CHARS && (hasPointer || (hasHandler && looksLikeRow(el)));
}

const labelOrText = (el) => el.labels?.[0]?.textContent ?? el.textContent;
const isLowerThan = (el, viewportShare) => el.offsetHeight < innerHeight * viewportShare;

function looksLikeRow(el) {
  if ((el.matches(ROWS) && isLowerThan(el, MAX_ROW_HEIGHT_SHARE)) || isDraggable(el)) return true;
  if (!similarSibling(el) || !isLowerThan(el, MAX_UNDECLARED_ROW_HEIGHT_SHARE)) return false;
  return !el.querySelector('input[type=text],textarea,select');
}

// Returns whether a scripted control fills most of the control around it and has the same text, as the label of a
// drop-down or the icon of an icon button does.
function duplicatesOuterControl({ el, isScripted, containedBy }) {
  if (!isScripted || !containedBy) return false;
  const box = boxOf(el);
  const outerBox = box && boxOf(containedBy);
  if (!outerBox || box.width * box.height <= (outerBox.width * outerBox.height) / 2) return false;
  return normalizeText(containedBy.innerText) === normalizeText(el.innerText);
}

// If anything can be dragged, adds the places where it can be dropped as controls with the role "region". These are
// elements that listen for drops, or that resemble the parent of a draggable one, such as an empty column of a board.
function addDropAreas({ controls, allElements }) {
  const parents = controls.filter((control) => control.isDraggable).map(({ el }) => parentOf(el));
  if (!parents.length) return;
  const parentShapes = new Set(parents.filter((parent) => attr(parent, 'class')).map(tagAndClassOf));
  const controlElements = new Set(controls.map(({ el }) => el));
  const takesDrops = (el) => dropTargets.has(el) || el.ondrop || parentShapes.has(tagAndClassOf(el));
  const areas = allElements.filter(
    (el) => !controlElements.has(el) && el !== document.body && takesDrops(el) && isRendered(el),
  );
  const innermost = areas.filter((area) => !areas.some((other) => other !== area && area.contains(other)));
  // A single list that holds everything draggable is reordered by dropping on its rows.
  if (innermost.length === 1 && parents.every((parent) => innermost[0].contains(parent))) return;
  for (const el of innermost) controls.push({ el, role: 'region' });
}

// Returns whether the element's id, label or class marks it as an advert. On a site of classified ads this also
// matches the results, which the snapshot corrects afterwards.
function isAdvert(el) {
  if (!el.hasAttributes()) return false;
  const names = [attr(el, 'id'), attr(el, 'aria-label'), ...classesOf(el)].filter(Boolean);
  const hasAdvertName = names.some(
    (name) => CLASS_WORDS.advert.has(name.toLowerCase()) || /^ads?[-_](slot|unit|banner|box)/i.test(name),
  );
  return hasAdvertName && el.textContent.length < MAX_ADVERT_CHARS && !el.querySelector('h1,input,select');
}

// Returns whether this is an empty custom element that takes up room, and so may have a closed shadow root. It is true
// only once for each element, because Python's search for such roots is slow.
function mayHaveClosedRoot(el) {
  if (!el.localName.includes('-') || el.firstElementChild || reportedHosts.has(el)) return false;
  const isCandidate = !el.textContent.trim() && el.offsetHeight > MAX_SPACER_HEIGHT_PX;
  if (isCandidate) reportedHosts.add(el);
  return isCandidate;
}
