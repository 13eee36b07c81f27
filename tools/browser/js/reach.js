// Where a control is drawn, and whether the mouse could reach it.

const OVERLAY_SHARE = 0.6; // of the viewport; anything smaller can be scrolled out from under

let boxes = null; // kept only while a snapshot is taken, when nothing can move

let displays = null; // likewise

function displayOf(el) {
  let display = displays?.get(el);
  if (!display) displays?.set(el, (display = styleOf(el).display));
  return display ?? styleOf(el).display;
}

function boxOf(el) {
  if (!boxes) return measure(el);
  if (!boxes.has(el)) boxes.set(el, measure(el));
  return boxes.get(el);
}

function measure(el) {
  if (!rendered(el) && styleOf(el).display !== 'contents') return null;
  const box = el.getBoundingClientRect();
  if (box.width > 1 && box.height > 1) return box.right > 0 || box.right + scrollX > 0 || document.dir === 'rtl' ? box : null;
  // A link around a floated picture has no size of its own.
  if (styleOf(el).overflow !== 'visible') return null;
  for (const child of el.children) {
    const inner = boxOf(child);
    if (inner) return inner;
  }
  return null;
}

// Squeezed to nothing by a closed panel, or in a drawer that waits off the side of the screen.
function foldedAway(el, known) {
  if (!el || el === document.body) return false;
  if (!known.has(el)) {
    const style = styleOf(el), display = displayOf(el), boxed = display !== 'inline' && display !== 'contents';
    const fixed = boxed && style.position === 'fixed', clips = boxed && style.overflowY !== 'visible';
    let folded = style.opacity === '0' && style.pointerEvents === 'none';
    if (!folded && (clips || fixed)) {
      const box = el.getBoundingClientRect();
      folded = (clips && (box.height <= 1 || box.width <= 1)) || (fixed && box.width > 0 && (box.left >= innerWidth || box.top >= innerHeight));
    }
    known.set(el, folded || (!fixed && foldedAway(parentOf(el), known)));
  }
  return known.get(el);
}

// What a person would press to work the control: itself or, for a restyled input, what is drawn in its place.
function faceOf(el, known = new Map()) {
  const shows = (node) => node && boxOf(node) && !foldedAway(node, known);
  if (shows(el)) return el;
  if (!FIELDS.has(el.localName)) return null;
  if (el.localName === 'select') {
    const beside = [el.nextElementSibling, el.previousElementSibling].filter((node) => node && standsInFor(node, el));
    return [el.parentElement?.closest('[role=combobox]'), ...beside].find(shows) || null;
  }
  if (!/^(checkbox|radio|file)$/.test(el.type)) return rendered(el) && attr(el, 'role') === 'combobox' && shows(el.parentElement) ? el.parentElement : null;
  const label = [...el.labels].find(shows);
  return label || (el.type === 'file' || rendered(el) ? [el.parentElement].find((parent) => parent !== document.body && shows(parent)) : null) || null;
}

function standsInFor(node, select) {
  if (node.matches('label,select')) return false;
  const chosen = tidy(select.selectedOptions[0]?.label);
  return Boolean(node.matches('[role=combobox]') || node.querySelector('[role=combobox],[aria-haspopup]') || /select/i.test(attr(node, 'class')) || (chosen && tidy(node.textContent).startsWith(chosen)));
}

function topAt(x, y) {
  let top = document.elementFromPoint(x, y);
  for (let inner; top && (inner = shadowOf(top)?.elementFromPoint(x, y)) && inner !== top; ) top = inner;
  return top;
}

function reaches(top, face, el) {
  if (within(top, face) || top.closest('label')?.control === el) return true;
  if (rendered(el) && top === el) return true;
  // Slotted text belongs to the host; a restyled input lies under its own decoration.
  if (shadowOf(top) && within(face, top)) return true;
  return FIELDS.has(el.localName) && top !== el.parentElement && !roleOf(top) && within(top, el.parentElement) && isSmall(el.parentElement);
}
const isSmall = (el) => el.getBoundingClientRect().height < 80;

function pinnedAncestor(el) {
  while (el && !/^(fixed|sticky)$/.test(styleOf(el).position)) el = parentOf(el);
  return el;
}

function fillsViewport(el) {
  const box = el.getBoundingClientRect();
  return Math.min(box.width, innerWidth) * Math.min(box.height, innerHeight) >= OVERLAY_SHARE * innerWidth * innerHeight;
}

// The layer, if any, that lies over the whole page and so also over what is not on screen now.
function overlay() {
  const modal = document.querySelector('dialog:modal');
  if (modal) return modal;
  for (const [x, y] of [[0.03, 0.5], [0.5, 0.5], [0.95, 0.5]]) {
    const layer = pinnedAncestor(topAt(x * innerWidth, y * innerHeight));
    if (layer && fillsViewport(layer)) return layer;
  }
  return null;
}

const viewport = () => ({ width: innerWidth, height: innerHeight, layer: overlay() });

function isCovered(el, face, view) {
  const { layer } = view;
  if (el.closest('[inert]')) return true;
  const box = boxOf(face), x = box.left + box.width / 2, y = box.top + box.height / 2;
  const top = x >= 0 && y >= 0 && x < view.width && y < view.height && topAt(x, y);
  if (!top) return Boolean(layer) && !within(face, layer) && !pinnedAncestor(face);
  if (reaches(top, face, el) || pointOn(face, el).point) return false;
  if (layer && !within(face, layer)) return true;
  // It is only scrolled out of its own pane, or under a bar that stays while the page scrolls.
  if (!document.elementsFromPoint(x, y).some((under) => within(under, face) || shadowOf(under))) return false;
  const bar = pinnedAncestor(top);
  return !bar || Boolean(pinnedAncestor(face)) || document.documentElement.scrollHeight <= innerHeight;
}

// A point at which a click would land on the control, or else what lies over it.
function pointOn(face, el) {
  let over = null;
  const lines = [...face.getClientRects()].filter((box) => box.width > 1 && box.height > 1).slice(0, 3);
  for (const box of lines.length ? lines : [boxOf(face)].filter(Boolean)) {
    const left = Math.max(box.left, 0), right = Math.min(box.right, innerWidth);
    const upper = Math.max(box.top, 0), lower = Math.min(box.bottom, innerHeight);
    if (left >= right || upper >= lower) continue;
    for (const [across, down] of [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85], [0.04, 0.5]]) {
      const x = left + (right - left) * across, y = upper + (lower - upper) * down, top = topAt(x, y);
      if (top && reaches(top, face, el) && !belongsToAnother(top, face, el)) return { point: { x, y } };
      over ||= top;
    }
  }
  return { over };
}

// A click on a card must not land on the button inside it, nor one on a label on the link inside it.
function belongsToAnother(top, face, el) {
  for (let node = top; node && node !== el && node !== face; node = parentOf(node)) {
    if (seen.get(numbers.get(node))?.holder === el) return true;
  }
  const inner = top.closest('a[href],button,select,[role=button]');
  return Boolean(inner) && inner !== el && inner !== face && face.contains(inner) && (face.localName === 'label' || !roleOf(el));
}
