// Knows when the page has finished answering an action: no timer of its making is due, and the DOM is still.

const QUIET_MS = 35; // two frames
const DEBOUNCE_MS = 1000; // the longest timer that is waited for; longer ones hide toasts and rotate adverts
const BUSY_MS = 5000; // the same while the page shows a spinner
const RESTLESS_MS = 600; // a page that keeps changing with nothing due is as still as it will get
const LOAD_MS = 2500; // scripts that start on `load` wait for every picture, and we do not
const SPINNER_CHARS = 60; // "Loading your results, please wait"
const BARE_CHARS = 600; // a page with less text has little but its menus
const POLL_AFTER = 3; // turns of the same timer, one after the other
const LONGEST_CHAIN = 4; // timers set by timers; deeper than this is an animation or a poll

const timers = new Map();
let began = 0; // when the last action did; 0 while the page is as it loaded
let changedAt = 0;
let changes = 0;
let running = null;

function changed() {
  changedAt = now();
  changes++;
}
const observer = new MutationObserver(changed);
function watchChanges(root) {
  observer.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
}
// A page that is still being parsed is waited for anyway, and a record of each of its nodes is costly.
function watchDocument() {
  changed();
  watchChanges(document);
}
if (document.readyState === 'loading') document.addEventListener('readystatechange', watchDocument, { once: true });
else watchDocument();

// These two do nothing but stand in a request's call stack, where waiting.py looks for their names.
const asusualBackgroundTimer = (callback, self, args) => Reflect.apply(callback, self, args);
const asusualUnreadableFetch = (callback, self, args) => Reflect.apply(callback, self, args);
wrap(window, 'fetch', (fetch, self, args) => ((args[1]?.mode ?? args[0]?.mode) === 'no-cors' ? asusualUnreadableFetch : Reflect.apply)(fetch, self, args));

// What a clock or a poll does to the page is no answer to the action.
function runAs(timer, callback, self, args) {
  if (observer.takeRecords().length) changed();
  running = timer;
  try {
    return (timer.background || timer.set < began ? asusualBackgroundTimer : Reflect.apply)(callback, self, args);
  } finally {
    running = null;
    if (!timer.background && timer.set >= began) changedAt = now();
    else if (observer.takeRecords().length) changes++;
  }
}

// A poll that awaits between its timers can only be known by the same timer coming round again.
const streaks = new Map();
function streakOf(callback, delay) {
  if (delay < QUIET_MS) return { fired: 0 };
  const key = `${delay} ${Function.prototype.toString.call(callback).slice(0, 80)}`;
  if (streaks.size > 500) streaks.clear();
  if (!streaks.has(key)) streaks.set(key, { fired: 0, firedAt: -1 });
  return streaks.get(key);
}

wrap(window, 'setTimeout', (set, self, [callback, delay, ...rest]) => {
  if (typeof callback !== 'function') return set(callback, delay, ...rest);
  const timer = { set: now(), delay: Number(delay) || 0, depth: running ? running.depth + 1 : 0 };
  const streak = streakOf(callback, timer.delay);
  const repeats = streak.fired >= POLL_AFTER || (running && timer.delay > 0 && running.delay === timer.delay);
  timer.background = repeats || (running && (running.background || running.set < began || timer.depth > LONGEST_CHAIN));
  streak.due = true;
  const id = set(function (...args) {
    timers.delete(id);
    Object.assign(streak, { due: false, fired: streak.fired + (streak.firedAt < timer.set), firedAt: now() });
    return runAs(timer, callback, this, args);
  }, delay, ...rest);
  if (!timer.background && timer.delay <= BUSY_MS) timers.set(id, timer);
  return id;
});
wrap(window, 'setInterval', (set, self, [callback, delay, ...rest]) => {
  if (typeof callback !== 'function') return set(callback, delay, ...rest);
  // Some schedulers debounce with an interval that they clear on its first tick, so that tick is waited for.
  const timer = { set: now(), delay: Number(delay) || 0, depth: 0, background: !began || Boolean(running?.background) };
  const id = set(function (...args) {
    timers.delete(id);
    const tick = { ...timer };
    timer.background = true;
    return runAs(tick, callback, this, args);
  }, delay, ...rest);
  if (!timer.background && timer.delay < DEBOUNCE_MS) timers.set(id, timer);
  return id;
});
if (window.requestIdleCallback) {
  wrap(window, 'requestIdleCallback', (request, self, [callback, ...rest]) => {
    const timer = { set: running?.set ?? now(), delay: 0, depth: 0, background: running?.background };
    return Reflect.apply(request, self, [typeof callback === 'function' ? (...args) => runAs(timer, callback, undefined, args) : callback, ...rest]);
  });
}
for (const name of ['clearTimeout', 'clearInterval']) {
  wrap(window, name, (clear, self, [id]) => {
    timers.delete(id);
    return clear(id);
  });
}

// React renders in slices that it posts to itself, and touches the DOM only after the last.
wrap(MessagePort.prototype, 'postMessage', (post, port, args) => {
  if (!running?.background) changedAt = now();
  return Reflect.apply(post, port, args);
});

function begin() {
  began = changedAt = now();
  timers.clear();
  for (const [key, streak] of streaks) if (!streak.due) streaks.delete(key);
}

function looksBusy() {
  const classes = WORDS.busy.map((word) => `[class*=${word} i],[id*=${word} i]`).join(',');
  const shown = [...document.querySelectorAll(`[aria-busy=true],[role=progressbar]:not([aria-valuenow]),${classes}`)];
  // A wrapper such as `with-loader` is there all the time, and holds the content.
  const wraps = (el) => el.textContent.trim().length > SPINNER_CHARS && !el.matches('[aria-busy=true],.loading,.is-loading,[class*=--loading]');
  if (shown.some((el) => rendered(el) && !wraps(el) && el.localName !== 'img' && el.getBoundingClientRect().height > 1)) return true;
  return /^\s*\p{L}+ing( \p{L}+){0,3} ?(…|\.\.\.)\s*$/mu.test(document.body?.innerText || '');
}

// Whether the page seems to be waiting for content: it says so, has an empty place for some, or is mostly a frame.
function looksUnfinished() {
  if (!document.body || looksBusy()) return true;
  const isBare = document.body.innerText.length < BARE_CHARS;
  const isPlace = (el) => el.localName !== 'div' || el.hasAttribute('role') || (isBare && el.id) || marked(el, 'result') || split(el.id).some((word) => KINDS.result.has(word));
  const isEmpty = (el) => !el.firstElementChild && !shadowOf(el) && !el.textContent.trim();
  const inContent = (el) => rendered(el) && !isAdvert(el) && !el.closest('nav,header,footer,[aria-live],[role=status],[role=alert]') && !/^(fixed|absolute)$/.test(styleOf(el).position);
  const places = document.querySelectorAll('ul,ol,table,tbody,main,section,div:not([role]),[role=list],[role=feed],[role=grid],[role=main]');
  return [...places].some((el) => isEmpty(el) && isPlace(el) && inContent(el)) ||
    [...document.querySelectorAll('iframe')].some((frame) => frame.offsetWidth * frame.offsetHeight > (innerWidth * innerHeight) / 4);
}

function timerDue() {
  if (!timers.size) return false;
  // On load, a timer of a whole second is nearly always a clock.
  const longest = began ? DEBOUNCE_MS : DEBOUNCE_MS - 1;
  return [...timers.values()].some((timer) => timer.delay <= longest) || looksBusy();
}

// Only movement that shows, hides or shifts something: a button changing colour is no reason to wait.
function moving() {
  return document.getAnimations().some((animation) =>
    animation.playState === 'running' &&
    animation.effect?.getComputedTiming().endTime <= DEBOUNCE_MS &&
    !/color|shadow|background|border|outline|fill|stroke|decoration|filter/.test(animation.transitionProperty || ''));
}

const pause = (ms) => new Promise((resolve) => later(resolve, ms));

let parsed = document.readyState === 'complete';
for (const event of ['DOMContentLoaded', 'load']) window.addEventListener(event, () => (parsed = true));

// Resolves to false if the page's own scripts have still not loaded.
async function settle(longest) {
  const start = now();
  const loadingAtStart = !parsed;
  let dueAt = start;
  // Frames carry a framework's deferred rendering; a hidden tab has none.
  await Promise.race([new Promise((resolve) => nextFrame(resolve)), pause(100)]);
  while (now() - start < longest) {
    if (loadingAtStart) unclobberDocument();
    const loading = document.readyState !== 'complete' && (!parsed || now() < LOAD_MS);
    if (loading || timerDue()) dueAt = now();
    else if (now() - dueAt > RESTLESS_MS) return true;
    else if (now() - Math.max(changedAt, start) >= QUIET_MS && !moving()) return true;
    const untilQuiet = Math.ceil(Math.max(changedAt, start) + QUIET_MS - now());
    await pause(timers.size ? 25 : untilQuiet > 0 && !loading ? untilQuiet : 8);
  }
  return parsed || document.readyState === 'complete';
}

async function untilChanged(longest) {
  const start = now(), before = changes;
  while (changes === before && now() - start < longest) await pause(25);
}
