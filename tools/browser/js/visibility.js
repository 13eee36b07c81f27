// Works out where a control is rendered, and whether the mouse can reach it.

const MIN_OVERLAY_SHARE = 0.6; // of the viewport; the page can be scrolled out from under anything smaller
const MAX_FIELD_WRAPPER_HEIGHT_PX = 80;
const MAX_PROBED_LINES = 3; // of a link that wraps over several lines
// Points as [x, y] fractions: of the viewport, and of a control's box.
const OVERLAY_PROBE_POINTS = [[0.03, 0.5], [0.5, 0.5], [0.95, 0.5]];
const CLICK_POINTS = [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85], [0.04, 0.5]];

// These are maps only during a snapshot, when nothing can move.
let boxCache = null;
let displayCache = null;

const isFloating = (el) => /^(fixed|absolute)$/.test(styleOf(el).position);
const isShort = (el) => el.getBoundingClientRect().height < MAX_FIELD_WRAPPER_HEIGHT_PX;
const hasArea = (box) => box.width > 1 && box.height > 1;
const centreOf = (box) => ({ x: box.left + box.width / 2, y: box.top + box.height / 2 });

function displayOf(el) {
  let display = displayCache?.get(el);
  if (!display) {
    display = styleOf(el).display;
    displayCache?.set(el, display);
  }
  return display;
}

// Returns the element's bounding box, or null if it is hidden, has no area or has been moved off the left of the page.
function boxOf(el) {
  if (!boxCache) return measureBox(el);
  if (!boxCache.has(el)) boxCache.set(el, measureBox(el));
  return boxCache.get(el);
}

function measureBox(el) {
  if (!isRendered(el) && styleOf(el).display !== 'contents') return null;
  const box = el.getBoundingClientRect();
  if (hasArea(box)) {
    const isOnPage = box.right > 0 || box.right + scrollX > 0 || document.dir === 'rtl';
    return isOnPage ? box : null;
  }
  // A link around a floated image has no size of its own.
  if (styleOf(el).overflow !== 'visible') return null;
  for (const child of el.children) {
    const childBox = boxOf(child);
    if (childBox) return childBox;
  }
  return null;
}

// Returns whether the element or an ancestor is faded out, clipped to nothing like a closed panel, or parked off the
// screen like a closed drawer.
function isCollapsed(el, cache) {
  if (!el || el === document.body) return false;
  if (!cache.has(el)) {
    const style = styleOf(el);
    const display = displayOf(el);
    const hasBox = display !== 'inline' && display !== 'contents';
    const isFixed = hasBox && style.position === 'fixed';
    const clips = hasBox && style.overflowY !== 'visible';
    let collapsed = style.opacity === '0' && style.pointerEvents === 'none';
    if (!collapsed && (clips || isFixed)) {
      const box = el.getBoundingClientRect();
      const isOffScreen = isFixed && box.width > 0 && (box.left >= innerWidth || box.top >= innerHeight);
      collapsed = isOffScreen || (clips && !hasArea(box));
    }
    // A fixed element escapes its ancestors' clipping.
    cache.set(el, collapsed || (!isFixed && isCollapsed(parentOf(el), cache)));
  }
  return cache.get(el);
}

// Returns the element that a person would click to use the control: the control itself or, for a custom-styled field,
// its visible stand-in. Returns null if the control is hidden.
function visibleTargetOf(el, collapsedCache = new Map()) {
  const isVisible = (node) => node && boxOf(node) && !isCollapsed(node, collapsedCache);
  if (isVisible(el)) return el;
  if (!isFieldTag(el)) return null;
  const parent = el.parentElement;
  if (el.localName === 'select') {
    const siblings = [el.nextElementSibling, el.previousElementSibling];
    const standIns = siblings.filter((sibling) => sibling && isSelectStandIn(sibling, el));
    return [parent?.closest('[role=combobox]'), ...standIns].find(isVisible) || null;
  }
  if (/^(checkbox|radio|file)$/.test(el.type)) {
    const label = [...el.labels].find(isVisible);
    if (label) return label;
    return (el.type === 'file' || isRendered(el)) && parent !== document.body && isVisible(parent) ? parent : null;
  }
  return isRendered(el) && attr(el, 'role') === 'combobox' && isVisible(parent) ? parent : null;
}

// Returns whether `sibling` looks like the widget that is shown instead of a hidden <select>.
function isSelectStandIn(sibling, select) {
  if (sibling.matches('label,select')) return false;
  if (sibling.matches('[role=combobox]') || sibling.querySelector('[role=combobox],[aria-haspopup]')) return true;
  if (/select/i.test(attr(sibling, 'class'))) return true;
  const selectedLabel = normalizeText(select.selectedOptions[0]?.label);
  return Boolean(selectedLabel) && normalizeText(sibling.textContent).startsWith(selectedLabel);
}

// Like `document.elementFromPoint`, but descends into shadow roots.
function deepElementFromPoint(x, y) {
  let hit = document.elementFromPoint(x, y);
  while (hit) {
    const inner = shadowOf(hit)?.elementFromPoint(x, y);
    if (!inner || inner === hit) break;
    hit = inner;
  }
  return hit;
}

// Returns whether a click on `hit` operates the control `el`, whose visible target is `target`.
function hitsControl(hit, target, el) {
  if (isInside(hit, target) || hit.closest('label')?.control === el) return true;
  if (isRendered(el) && hit === el) return true;
  // A hit on slotted text is reported as a hit on the shadow host.
  if (shadowOf(hit) && isInside(target, hit)) return true;
  // A custom-styled field lies under its own decoration.
  if (!isFieldTag(el)) return false;
  const wrapper = el.parentElement;
  return hit !== wrapper && !roleOf(hit) && isInside(hit, wrapper) && isShort(wrapper);
}

// Returns whether a click on `hit` goes to a control inside this one, such as a card's button or a label's link.
function hitsNestedControl(hit, target, el) {
  for (let node = hit; node && node !== el && node !== target; node = parentOf(node)) {
    if (controlsByNumber.get(nodeNumbers.get(node))?.containedBy === el) return true;
  }
  const nested = hit.closest('a[href],button,select,[role=button]');
  if (!nested || nested === el || nested === target || !target.contains(nested)) return false;
  return target.localName === 'label' || !roleOf(el);
}

// Returns {point} at which a click would land on the control. If there is none, returns {cover}: the element in the
// way, or null if the control is outside the viewport.
function findHitPoint(target, el) {
  let cover = null;
  const lineBoxes = [...target.getClientRects()].filter(hasArea).slice(0, MAX_PROBED_LINES);
  for (const box of lineBoxes.length ? lineBoxes : [boxOf(target)].filter(Boolean)) {
    const left = Math.max(box.left, 0);
    const right = Math.min(box.right, innerWidth);
    const top = Math.max(box.top, 0);
    const bottom = Math.min(box.bottom, innerHeight);
    if (left >= right || top >= bottom) continue;
    for (const [across, down] of CLICK_POINTS) {
      const x = left + (right - left) * across;
      const y = top + (bottom - top) * down;
      const hit = deepElementFromPoint(x, y);
      if (hit && hitsControl(hit, target, el) && !hitsNestedControl(hit, target, el)) return { point: { x, y } };
      cover ||= hit;
    }
  }
  return { cover };
}

// Returns the element or its nearest ancestor that is fixed or sticky, or null.
function fixedAncestor(el) {
  while (el && !/^(fixed|sticky)$/.test(styleOf(el).position)) el = parentOf(el);
  return el;
}

function fillsViewport(el) {
  const box = el.getBoundingClientRect();
  const area = Math.min(box.width, innerWidth) * Math.min(box.height, innerHeight);
  return area >= MIN_OVERLAY_SHARE * innerWidth * innerHeight;
}

// Returns the layer that covers the whole page, including the parts that are scrolled out of view, or null.
function findOverlay() {
  const modal = document.querySelector('dialog:modal');
  if (modal) return modal;
  for (const [across, down] of OVERLAY_PROBE_POINTS) {
    const layer = fixedAncestor(deepElementFromPoint(across * innerWidth, down * innerHeight));
    if (layer && fillsViewport(layer)) return layer;
  }
  return null;
}

const readViewport = () => ({ width: innerWidth, height: innerHeight, overlay: findOverlay() });

// Returns whether something blocks clicks on the control, in a way that scrolling would not cure.
function isCovered(el, target, viewport) {
  const { overlay } = viewport;
  if (el.closest('[inert]')) return true;
  const { x, y } = centreOf(boxOf(target));
  const isInViewport = x >= 0 && y >= 0 && x < viewport.width && y < viewport.height;
  const hit = isInViewport && deepElementFromPoint(x, y);
  if (!hit) return Boolean(overlay) && !isInside(target, overlay) && !fixedAncestor(target);
  if (hitsControl(hit, target, el) || findHitPoint(target, el).point) return false;
  if (overlay && !isInside(target, overlay)) return true;
  // If the control is not at that point at all, it is only scrolled out of its own scroll container.
  if (!document.elementsFromPoint(x, y).some((layer) => isInside(layer, target) || shadowOf(layer))) return false;
  const canScrollFromUnderBar =
    fixedAncestor(hit) && !fixedAncestor(target) && document.documentElement.scrollHeight > innerHeight;
  return !canScrollFromUnderBar;
}
