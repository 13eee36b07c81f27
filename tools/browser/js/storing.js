// Tells the session when an action makes the page store a changed value, as an app with no server does to save.

const reportStored = globalThis.asusualStored;
delete globalThis.asusualStored;
let reportedFor = 0; // the action, by when it began
let comparing = false;

// What a page saves as it is left, or had put off since before the action, is its own housekeeping.
const isHousekeeping = () => (running && (running.background || running.set < began)) || /^(pagehide|(before)?unload|visibilitychange)$/.test(window.event?.type);
const isWatched = () => Boolean(reportStored) && began !== reportedFor && !isHousekeeping();
function noteStored() {
  reportedFor = began;
  reportStored('');
}

// `storage.name = value` passes no method, so the contents are compared after any script that reaches for a storage.
const areas = ['localStorage', 'sessionStorage'].map((name) => [name, Object.getOwnPropertyDescriptor(window, name)]).filter(([, found]) => found?.get);
const contents = () => stringify(areas.map(([, { get }]) => attempt(() => Object.entries(get.call(window)).sort(), [])));
function compareAfterwards(use, self, args) {
  if (isWatched() && !comparing) {
    const before = contents();
    comparing = true;
    Promise.resolve().then(() => {
      comparing = false;
      if (contents() !== before) noteStored();
    });
  }
  return Reflect.apply(use, self, args);
}
for (const [name, found] of areas) Object.defineProperty(window, name, { ...found, get: new Proxy(found.get, { apply: compareAfterwards }) });
for (const name of ['setItem', 'removeItem', 'clear']) wrap(Storage.prototype, name, compareAfterwards);

for (const [owner, names] of [[IDBObjectStore, ['put', 'add', 'delete', 'clear']], [IDBCursor, ['update', 'delete']]]) {
  for (const name of names) {
    wrap(owner.prototype, name, (write, self, args) => {
      if (!isWatched()) return Reflect.apply(write, self, args);
      // Requests run in order, so this one sees the record as it was.
      const earlier = name === 'put' && attempt(() => self.get(args[1] ?? args[0][self.keyPath]), []);
      const request = Reflect.apply(write, self, args);
      request.addEventListener('success', () => {
        if (!earlier || !attempt(() => stringify(earlier.result) === stringify(args[0]), [])) noteStored();
      });
      return request;
    });
  }
}
