// Tracks DOM changes and timers, so that settle.js can tell when the page has finished responding to an action.
//
// A timer is {setAt, delay, depth, isBackground}. A background timer belongs to a clock, an animation or a poll. It is
// not waited for, and what it does to the page does not count as a response to the action.

const QUIET_MS = 35; // two frames
const MAX_DEBOUNCE_MS = 1000; // the longest timer that is waited for; longer ones hide toasts and rotate adverts
const MAX_BUSY_TIMER_MS = 5000; // the same limit while the page shows a spinner
const MAX_REPEATS_BEFORE_POLLING = 3; // consecutive runs of the same timer
const MAX_TIMER_DEPTH = 4; // a longer chain of timers set by timers is an animation or a poll
const CALLBACK_KEY_CHARS = 80; // how much of a callback's source identifies it
const MAX_TRACKED_CALLBACKS = 500;

const pendingTimers = new Map(); // by id, the timers that may be waited for
let runningTimer = null; // the timer whose callback is on the stack
let actionStartedAt = 0; // 0 until the first action in this document
let lastActivityAt = 0;
let changeCount = 0;

function recordChange() {
  lastActivityAt = now();
  changeCount++;
}

const mutationObserver = new MutationObserver(recordChange);

function watchChanges(root) {
  mutationObserver.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
}

function watchDocument() {
  recordChange();
  watchChanges(document);
}

// A page that is still being parsed is waited for anyway, and a mutation record for each of its nodes is costly.
if (document.readyState === 'loading') document.addEventListener('readystatechange', watchDocument, { once: true });
else watchDocument();

// These two only put their names into a request's call stack. Python looks for the names there, to recognise requests
// that it need not wait for.
const asusualBackgroundTimer = (callback, self, args) => Reflect.apply(callback, self, args);
const asusualUnreadableFetch = (callback, self, args) => Reflect.apply(callback, self, args);

wrap(window, 'fetch', (original, self, args) => {
  const mode = args[1]?.mode ?? args[0]?.mode;
  return mode === 'no-cors' ? asusualUnreadableFetch(original, self, args) : Reflect.apply(original, self, args);
});

const isUnrelatedToAction = (timer) => timer.isBackground || timer.setAt < actionStartedAt;

// Runs a timer's callback, and counts it as activity only if the timer is part of the response to the action.
function runTimerCallback(timer, callback, self, args) {
  if (mutationObserver.takeRecords().length) recordChange();
  runningTimer = timer;
  try {
    if (isUnrelatedToAction(timer)) return asusualBackgroundTimer(callback, self, args);
    return Reflect.apply(callback, self, args);
  } finally {
    runningTimer = null;
    if (!isUnrelatedToAction(timer)) lastActivityAt = now();
    // Taking the records keeps them from `recordChange`, so that they do not delay settling.
    else if (mutationObserver.takeRecords().length) changeCount++;
  }
}

// A poll that awaits something between its timers forms no chain. It can be recognised only by the same callback
// being set again and again with the same delay.
const timerRepeats = new Map();

function repeatsOf(callback, delay) {
  if (delay < QUIET_MS) return { count: 0 };
  const key = `${delay} ${Function.prototype.toString.call(callback).slice(0, CALLBACK_KEY_CHARS)}`;
  if (timerRepeats.size > MAX_TRACKED_CALLBACKS) timerRepeats.clear();
  if (!timerRepeats.has(key)) timerRepeats.set(key, { count: 0, firedAt: -1 });
  return timerRepeats.get(key);
}

function isBackgroundTimeout(timer, repeats) {
  if (repeats.count >= MAX_REPEATS_BEFORE_POLLING) return true;
  if (!runningTimer) return false;
  const repeatsParent = timer.delay > 0 && runningTimer.delay === timer.delay;
  return repeatsParent || isUnrelatedToAction(runningTimer) || timer.depth > MAX_TIMER_DEPTH;
}

wrap(window, 'setTimeout', (original, _self, [callback, delay, ...rest]) => {
  if (typeof callback !== 'function') return original(callback, delay, ...rest);
  const timer = { setAt: now(), delay: Number(delay) || 0, depth: runningTimer ? runningTimer.depth + 1 : 0 };
  const repeats = repeatsOf(callback, timer.delay);
  timer.isBackground = isBackgroundTimeout(timer, repeats);
  repeats.isPending = true;
  const id = original(function (...args) {
    pendingTimers.delete(id);
    // Timers that were set together are not repeats of one another.
    if (repeats.firedAt < timer.setAt) repeats.count++;
    repeats.firedAt = now();
    repeats.isPending = false;
    return runTimerCallback(timer, callback, this, args);
  }, delay, ...rest);
  if (!timer.isBackground && timer.delay <= MAX_BUSY_TIMER_MS) pendingTimers.set(id, timer);
  return id;
});

// Some schedulers debounce with an interval that they clear on its first tick, so that tick is waited for.
wrap(window, 'setInterval', (original, _self, [callback, delay, ...rest]) => {
  if (typeof callback !== 'function') return original(callback, delay, ...rest);
  const isBackground = !actionStartedAt || Boolean(runningTimer?.isBackground);
  const timer = { setAt: now(), delay: Number(delay) || 0, depth: 0, isBackground };
  const id = original(function (...args) {
    pendingTimers.delete(id);
    const tick = { ...timer };
    timer.isBackground = true;
    return runTimerCallback(tick, callback, this, args);
  }, delay, ...rest);
  if (!timer.isBackground && timer.delay < MAX_DEBOUNCE_MS) pendingTimers.set(id, timer);
  return id;
});

// An idle callback is not waited for. It counts as part of the timer that requested it.
if (window.requestIdleCallback) {
  wrap(window, 'requestIdleCallback', (original, self, [callback, ...rest]) => {
    if (typeof callback !== 'function') return Reflect.apply(original, self, [callback, ...rest]);
    const timer = { setAt: runningTimer?.setAt ?? now(), delay: 0, depth: 0, isBackground: runningTimer?.isBackground };
    const trackedCallback = (...args) => runTimerCallback(timer, callback, undefined, args);
    return Reflect.apply(original, self, [trackedCallback, ...rest]);
  });
}

for (const name of ['clearTimeout', 'clearInterval']) {
  wrap(window, name, (original, _self, [id]) => {
    pendingTimers.delete(id);
    return original(id);
  });
}

// React renders in slices, which it schedules by posting messages to itself. It changes the DOM only after the last.
wrap(MessagePort.prototype, 'postMessage', (original, port, args) => {
  if (!runningTimer?.isBackground) lastActivityAt = now();
  return Reflect.apply(original, port, args);
});

// Marks the start of an action. Timers that were set before it are no longer waited for.
function resetTimers() {
  actionStartedAt = now();
  lastActivityAt = actionStartedAt;
  pendingTimers.clear();
  for (const [key, repeats] of timerRepeats) {
    if (!repeats.isPending) timerRepeats.delete(key);
  }
}
