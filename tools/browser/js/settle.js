// Waits until the page has finished responding to an action: none of the action's timers is pending, and the DOM has
// stopped changing. Python waits for the network.

const MAX_UNSETTLED_MS = 600; // a page that keeps changing this long with no timer pending will not stop
const MAX_LOAD_MS = 2500; // some scripts start on `load`, but a slow image must not delay us for longer than this
const MAX_FRAME_WAIT_MS = 100; // a hidden tab gets no animation frames
const POLL_MS = 25;
const FAST_POLL_MS = 8;
const MAX_SPINNER_CHARS = 60; // enough for "Loading your results, please wait"
const MIN_CONTENT_CHARS = 600; // a page with less text has little but its menus
const MIN_CONTENT_FRAME_SHARE = 0.25; // of the viewport

const BUSY_INDICATORS = [
  '[aria-busy=true],[role=progressbar]:not([aria-valuenow])',
  ...WORDS.busy.map((word) => `[class*=${word} i],[id*=${word} i]`),
].join(',');
// A line such as "Loading..." or "Fetching your results…".
const LOADING_TEXT = /^\s*\p{L}+ing( \p{L}+){0,3} ?(…|\.\.\.)\s*$/mu;
const CONTENT_CONTAINERS =
  'ul,ol,table,tbody,main,section,div:not([role]),[role=list],[role=feed],[role=grid],[role=main]';
const COSMETIC_PROPERTIES = /color|shadow|background|border|outline|fill|stroke|decoration|filter/;

let isParsed = document.readyState === 'complete';
for (const type of ['DOMContentLoaded', 'load']) {
  window.addEventListener(type, () => {
    isParsed = true;
  });
}

const sleep = (ms) => new Promise((resolve) => nativeSetTimeout(resolve, ms));
const nextFrame = () => new Promise((resolve) => nativeRequestFrame(resolve));

// Waits for two animation frames, as the first runs before the paint.
function waitForPaint() {
  const painted = new Promise((resolve) => nativeRequestFrame(() => nativeRequestFrame(resolve)));
  return Promise.race([painted, sleep(MAX_FRAME_WAIT_MS)]);
}

function isActiveSpinner(el) {
  if (!isRendered(el)) return false;
  // A wrapper with a class such as "with-loader" is always there, and holds the content.
  const isWrapper =
    el.textContent.trim().length > MAX_SPINNER_CHARS &&
    !el.matches('[aria-busy=true],.loading,.is-loading,[class*=--loading]');
  return !isWrapper && el.localName !== 'img' && el.getBoundingClientRect().height > 1;
}

// Returns whether the page shows a spinner or a loading message.
function looksBusy() {
  if ([...document.querySelectorAll(BUSY_INDICATORS)].some(isActiveSpinner)) return true;
  return LOADING_TEXT.test(document.body?.innerText || '');
}

// Returns whether the page seems to be waiting for content: it says so, has an empty container for some, or has a
// large frame.
function looksUnfinished() {
  if (!document.body || looksBusy()) return true;
  const hasLittleText = document.body.innerText.length < MIN_CONTENT_CHARS;
  const containers = [...document.querySelectorAll(CONTENT_CONTAINERS)];
  if (containers.some((el) => isAwaitingContent(el, hasLittleText))) return true;
  const minArea = MIN_CONTENT_FRAME_SHARE * innerWidth * innerHeight;
  return [...document.querySelectorAll('iframe')].some((frame) => frame.offsetWidth * frame.offsetHeight > minArea);
}

function isAwaitingContent(el, pageHasLittleText) {
  if (el.firstElementChild || shadowOf(el) || el.textContent.trim()) return false;
  // Empty <div>s are common, so one counts only if something else suggests that it will be filled.
  const isMeantForContent =
    el.localName !== 'div' ||
    el.hasAttribute('role') ||
    (pageHasLittleText && el.id) ||
    hasClassWord(el, 'result') ||
    hasWordOfKind(el.id, 'result');
  if (!isMeantForContent || !isRendered(el) || isAdvert(el)) return false;
  return !el.closest('nav,header,footer,[aria-live],[role=status],[role=alert]') && !isFloating(el);
}

function hasPendingTimer() {
  if (!pendingTimers.size) return false;
  // Before the first action, a timer of exactly one second is nearly always a clock.
  const maxDelay = actionStartedAt ? MAX_DEBOUNCE_MS : MAX_DEBOUNCE_MS - 1;
  return [...pendingTimers.values()].some((timer) => timer.delay <= maxDelay) || looksBusy();
}

// Returns whether a short animation is showing, hiding or moving something. A change of colour does not count.
function isAnimating() {
  return document.getAnimations().some(
    (animation) =>
      animation.playState === 'running' &&
      animation.effect?.getComputedTiming().endTime <= MAX_DEBOUNCE_MS &&
      !COSMETIC_PROPERTIES.test(animation.transitionProperty || ''),
  );
}

// Waits until the page is quiet, or until the timeout. Resolves to false only if the document is still being parsed.
async function waitUntilSettled(timeoutMs) {
  const startedAt = now();
  const wasParsed = isParsed;
  let lastPendingAt = startedAt;
  // Frameworks defer their rendering to the next frame.
  await Promise.race([nextFrame(), sleep(MAX_FRAME_WAIT_MS)]);
  while (now() - startedAt < timeoutMs) {
    // The parser may have added named elements since the last turn.
    if (!wasParsed) unclobberDocument();
    const isLoading = document.readyState !== 'complete' && (!isParsed || now() < MAX_LOAD_MS);
    const quietAt = Math.max(lastActivityAt, startedAt) + QUIET_MS;
    if (isLoading || hasPendingTimer()) lastPendingAt = now();
    else if (now() - lastPendingAt > MAX_UNSETTLED_MS) return true;
    else if (now() >= quietAt && !isAnimating()) return true;

    const msUntilQuiet = Math.ceil(quietAt - now());
    if (pendingTimers.size) await sleep(POLL_MS);
    else await sleep(msUntilQuiet > 0 && !isLoading ? msUntilQuiet : FAST_POLL_MS);
  }
  return isParsed || document.readyState === 'complete';
}

// Waits for any change to the DOM, even one by a background timer, or until the timeout.
async function waitForChange(timeoutMs) {
  const startedAt = now();
  const countAtStart = changeCount;
  while (changeCount === countAtStart && now() - startedAt < timeoutMs) await sleep(POLL_MS);
}
