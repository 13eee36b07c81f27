// Scrolls the page, or a scroll container inside it.

const MIN_OVERFLOW_PX = 4; // an element that overflows by no more than this does not really scroll
const SCREEN_SHARE = 0.9; // consecutive screens overlap a little

const isScrollable = (el) =>
  el.scrollHeight > el.clientHeight + MIN_OVERFLOW_PX && /auto|scroll/.test(styleOf(el).overflowY);
const visibleAreaOf = (el) => el.clientHeight * el.clientWidth;
const overflowAreaOf = (el) => (el.scrollHeight - el.clientHeight) * el.clientWidth;
const screenHeightOf = (container) => Math.min(container.clientHeight, innerHeight) * SCREEN_SHARE;

// Returns the scroll container around the control, if one is given. Otherwise returns the page or, if the page hardly
// scrolls, the largest container in it.
function scrollContainerOf(number) {
  let container = number ? nodeAt(number) : null;
  while (container && !isScrollable(container)) container = parentOf(container);
  if (container && container !== document.body) return container;

  const root = document.scrollingElement;
  const containers = [...(findOverlay() ?? document).querySelectorAll('*')].filter(isScrollable);
  const [largest] = containers.sort((a, b) => visibleAreaOf(b) - visibleAreaOf(a));
  if (!largest) return root;
  if (root.scrollHeight <= innerHeight + MIN_OVERFLOW_PX) return largest;
  // A page that scrolls a little may hold a list that scrolls a long way.
  return !number && overflowAreaOf(largest) > 2 * overflowAreaOf(root) ? largest : root;
}

// Scrolls 'up' or 'down' by a screen, or to the 'top' or 'bottom'.
function scroll(number, direction) {
  const container = scrollContainerOf(number);
  const screenHeight = screenHeightOf(container);
  const scrollHeight = container.scrollHeight;
  const distances = { up: -screenHeight, down: screenHeight, top: -scrollHeight, bottom: scrollHeight };
  container.scrollBy({ top: distances[direction], behavior: 'instant' });
  return waitForPaint();
}

let pinnedContainer = null;

// Remembers a control's scroll container. In a virtual list, the control itself may be gone after the first scroll.
function pinScrollContainer(number) {
  pinnedContainer = scrollContainerOf(number);
}

// Scrolls the pinned container to the offset `top`, or down by a screen if that is null. Returns the new offset.
async function scrollPinnedContainer(_number, top) {
  if (!pinnedContainer?.isConnected) return STALE;
  resetTimers();
  const offset = top ?? pinnedContainer.scrollTop + screenHeightOf(pinnedContainer);
  pinnedContainer.scrollTo({ top: offset, behavior: 'instant' });
  await waitForPaint();
  return pinnedContainer.scrollTop;
}
