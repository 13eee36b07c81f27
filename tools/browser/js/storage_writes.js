// Tells Python when an action makes the page change its Web Storage or IndexedDB. That is how an app without a server
// saves, so it counts as an effect of the action.

// The CDP binding is removed from the global object, so that the page cannot see or call it.
const storageWriteBinding = globalThis.asusualStored;
delete globalThis.asusualStored;

let lastReportedAction = 0; // identified by its `actionStartedAt`
let isComparingStorage = false;

// Returns whether a write at this moment is the page's own housekeeping: it comes from a timer that is unrelated to
// the action, or the page is being left.
function isBackgroundWrite() {
  if (runningTimer && isUnrelatedToAction(runningTimer)) return true;
  return /^(pagehide|(before)?unload|visibilitychange)$/.test(window.event?.type);
}

function shouldReportWrite() {
  return Boolean(storageWriteBinding) && actionStartedAt !== lastReportedAction && !isBackgroundWrite();
}

function reportStorageWrite() {
  lastReportedAction = actionStartedAt;
  storageWriteBinding('');
}

const storageAreas = ['localStorage', 'sessionStorage']
  .map((name) => ({ name, descriptor: Object.getOwnPropertyDescriptor(window, name) }))
  .filter(({ descriptor }) => descriptor?.get);

function serializeStorage() {
  const entriesOf = ({ descriptor }) => tryRead(() => Object.entries(descriptor.get.call(window)).sort());
  return stringify(storageAreas.map(entriesOf));
}

// An assignment such as `localStorage.cart = value` calls no method that could be hooked. So whenever a script touches
// a storage area, the contents are compared before and after that script.
function callAndCompareStorage(original, self, args) {
  if (shouldReportWrite() && !isComparingStorage) {
    const before = serializeStorage();
    isComparingStorage = true;
    Promise.resolve().then(() => {
      isComparingStorage = false;
      if (serializeStorage() !== before) reportStorageWrite();
    });
  }
  return Reflect.apply(original, self, args);
}

for (const { name, descriptor } of storageAreas) {
  const get = new Proxy(descriptor.get, { apply: callAndCompareStorage });
  Object.defineProperty(window, name, { ...descriptor, get });
}
for (const name of ['setItem', 'removeItem', 'clear']) wrap(Storage.prototype, name, callAndCompareStorage);

// Reports each successful call of an IndexedDB method, except a `put` that stores the record unchanged.
function watchIndexedDbMethod(prototype, method) {
  wrap(prototype, method, (original, self, args) => {
    if (!shouldReportWrite()) return Reflect.apply(original, self, args);
    const [record, key] = args;
    // Requests run in order, so this one reads the record as it was before the write.
    const previous = method === 'put' && tryRead(() => self.get(key ?? record[self.keyPath]));
    const request = Reflect.apply(original, self, args);
    request.addEventListener('success', () => {
      const isUnchanged = previous && tryRead(() => stringify(previous.result) === stringify(record));
      if (!isUnchanged) reportStorageWrite();
    });
    return request;
  });
}

for (const method of ['put', 'add', 'delete', 'clear']) watchIndexedDbMethod(IDBObjectStore.prototype, method);
for (const method of ['update', 'delete']) watchIndexedDbMethod(IDBCursor.prototype, method);
