// Reads state that a page shows only by a class or a glyph.

const ON_GLYPHS = /^[★♥❤☑☒✅◉⚑]\ufe0f?$/u;
const OFF_GLYPHS = /^[☆♡☐⚐○◯]\ufe0f?$/u;
const DIMMED = 0.5; // opacity
const MOST_PEERS = 60;

const lastWord = (name) => split(name).at(-1) ?? '';
// "starred" says that a star is set, and "pinned" that a pin is.
const isParticipleOf = (word, noun) => noun.length > 2 && word.endsWith('ed') && word.startsWith(noun.replace(/e$/, '')) && word.length - noun.length <= 3 && word !== noun;

// Whether a control with no words of its own is switched on. Undefined if nothing says that it is a toggle.
function drawnState(el, name) {
  const text = el.textContent.trim();
  if (hasWords(text)) return undefined;
  const parts = [el, ...el.querySelectorAll('*')].slice(0, 4), classes = parts.flatMap(classesOf).filter((each) => !/(^|[-_])(not|non|no)[-_]/.test(each));
  const nouns = [...classes, name].flatMap(split);
  const on = classes.map(lastWord).some((word) => KINDS.current.has(word) || nouns.some((noun) => isParticipleOf(word, noun)));
  if (on || ON_GLYPHS.test(text)) return on || undefined;
  if (OFF_GLYPHS.test(text)) return false;
  const wide = () => boxOf(el)?.width > 1.4 * boxOf(el)?.height;
  return classesOf(el).map(lastWord).some((word) => TICKED.has(word) || (word === 'toggle' && wide())) ? false : undefined;
}

// Compares controls of one kind. Where some are on, the others are off; and a class that only some have is a state.
function comparePeers(controls) {
  const kinds = new Map();
  for (const control of controls) {
    if (!control.shown || !control.el.hasAttribute('class') || FIELDS.has(control.el.localName)) continue;
    const kind = `${shapeOf(control.el)} ${control.role}`;
    kinds.set(kind, kinds.get(kind) ?? []).get(kind).push(control);
  }
  for (const peers of kinds.values()) {
    const wordless = peers.filter(({ el, role }) => role === 'button' && !hasWords(el.textContent) && !el.hasAttribute('aria-expanded'));
    for (const { el, out } of wordless) out.checked ??= drawnState(el, out.name ?? '');
    const toggles = wordless.filter(({ out }) => out.checked !== undefined).slice(0, MOST_PEERS);
    for (const { el, out } of wordless) {
      const twin = toggles.some((other) => other.el !== el && parentOf(other.el) !== parentOf(el) && shapeOf(parentOf(other.el)) === shapeOf(parentOf(el)) && placeOf(other.el) === placeOf(el));
      if (twin) out.checked ??= ON_GLYPHS.test(el.textContent.trim());
    }
    const dimmed = wordless.length > 1 ? wordless.filter(({ el, out }) => !out.disabled && out.checked === undefined && isDimmed(el)) : [];
    if (dimmed.length < wordless.length) for (const { out } of dimmed) out.marks ??= 'dimmed';
    // In a pager, the one number that is styled unlike the others is the present page.
    const numbers = peers.filter(({ out }) => /^\d+$/.test(out.name)).slice(-MOST_PEERS);
    const numbered = numbers.filter(({ el }) => parentOf(el) === parentOf(numbers.at(-1).el));
    const odd = numbered.filter(({ el }) => numbered.every((other) => other.el === el || classesOf(other.el).length < classesOf(el).length));
    if (numbered.length > 1 && odd.length === 1 && !numbered.some(({ out }) => out.current)) odd[0].out.current = true;
    const common = peers.slice(0, MOST_PEERS).map(({ el }) => classesOf(el)).reduce((shared, own) => shared.filter((name) => own.includes(name)));
    for (const { el, out, container } of peers) {
      if (out.checked !== undefined || out.marks || !(container || !hasWords(el.textContent))) continue;
      const states = classesOf(el).filter((name) => !common.includes(name) && /^([a-z]+[-_]+)?[a-z]{2,}(ed|read)$/.test(name)).map(lastWord);
      out.marks = states.filter((word) => !KINDS.current.has(word) && !KINDS.disabled.has(word)).join(' ') || undefined;
    }
  }
}

const isDimmed = (el) => styleOf(el).opacity > 0 && styleOf(el).opacity < DIMMED;
const placeOf = (el) => [...parentOf(el).children].indexOf(el);
