// One frame as core.page.Page has it.

const LONGEST_TEXT = 60000;
const MOST_CONTROLS = 5000;
const MOST_ALERTS = 8;
const WIDEST_BADGE = 120; // px
const LARGEST_WALL = 300; // elements
const SMALLEST_FRAME = 20; // px; smaller ones are trackers

// A node keeps its number for as long as its document lives.
const numbers = new WeakMap();
let lastNumber = 0;
function numberOf(node) {
  if (!numbers.has(node)) numbers.set(node, ++lastNumber);
  return numbers.get(node);
}

let seen = new Map(); // by number, what the last snapshot found

function alertsIn(all, page) {
  const found = [];
  for (const el of all) {
    const declared = /^(alert|status|alertdialog)$/.test(attr(el, 'role')) || /^(polite|assertive)$/.test(attr(el, 'aria-live'));
    if (!(declared || (el.hasAttribute('class') && isA(el, 'alert'))) || page.roles.has(el) || !rendered(el)) continue;
    if (found.some((alert) => alert.el.contains(el)) || el.querySelector('input:not([type=hidden]),select,h1')) continue;
    const text = tidy(el.innerText, 401).replace(/^[×✕] ?| ?[×✕]$/g, '');
    // A badge in a row takes its colour from the same classes as a message does.
    const badge = !declared && !text.includes(' ') && el.offsetWidth < WIDEST_BADGE && !/^(fixed|absolute)$/.test(styleOf(el).position) && !/^(fixed|absolute)$/.test(styleOf(parentOf(el)).position);
    if (hasWords(text) && text.length <= 400 && !badge) found.push({ el, text });
  }
  const complaints = [...invalid].filter((el) => el.isConnected && el.validationMessage).map((el) => `${nameOf(el)}: ${el.validationMessage}`);
  return [...new Set([...complaints, ...found.map((alert) => alert.text)])].slice(0, MOST_ALERTS);
}

// The browser's own bubble on a form that it refused to send is not in the DOM.
const invalid = new Set();
window.addEventListener('invalid', (event) => invalid.add(event.target), true);

function textIn(roots, adverts) {
  const shadowed = roots.flatMap((root) => [...root.children].filter((el) => el.innerText && rendered(el)).map((el) => el.innerText));
  let text = [document.body?.innerText ?? document.documentElement?.textContent ?? '', ...shadowed].join('\n');
  for (const advert of adverts) {
    // Only where there is no doubt which words are the advert's.
    const words = rendered(advert) && advert.innerText?.trim();
    if (words && text.indexOf(words) === text.lastIndexOf(words)) text = text.replace(words, '');
  }
  return text.slice(0, 2 * LONGEST_TEXT).replace(/[ \t\u00a0]+/g, ' ').replace(/ ?\n\s*/g, '\n').trim().slice(0, LONGEST_TEXT);
}

// The common CAPTCHA services put the answer in a field named `...-response`. One that only watches has a fixed badge.
function captchaState() {
  if ([...document.querySelectorAll('[name$="-response"]')].some((field) => field.value)) return 'answered';
  const isFixed = (el) => Boolean(el) && (styleOf(el).position === 'fixed' || isFixed(el.parentElement));
  const marked = document.querySelectorAll('[data-sitekey],[id*=captcha i],[class*=captcha i],iframe[src*=captcha i],img[src*=captcha i]');
  return [...marked].some((el) => !el.matches('html,body,a,button,p,span,small') && rendered(el) && boxOf(el)?.height >= SMALLEST_FRAME && !isFixed(el)) ? 'shown' : null;
}

function placeControls(controls, page) {
  const standIns = [];
  for (const control of controls) {
    const face = faceOf(control.el, page.folded);
    control.shown = Boolean(face);
    control.face = face;
    if (face && face !== control.el && control.el.localName === 'select') standIns.push(face);
    if (face) control.covered = isCovered(control.el, face, page.view);
    else control.opener = openerOf(control.el, page);
    if (!face && !control.opener) control.hovered = Boolean((control.opener = hoverHostOf(control.el, page)));
  }
  const byNode = new Map(controls.map((control) => [control.el, control]));
  const reachable = (control, depth) => Boolean(control) && (control.shown || control.hovered || (depth < 4 && reachable(byNode.get(control.opener), depth + 1)));
  // A restyled select is one control, not also the widget that is drawn in its place.
  const doubles = ({ el, role, shown }) => el.localName !== 'select' && standIns.some((face) => face.contains(el)) &&
    (!shown || role === 'combobox' || (role === 'textbox' && el.localName !== 'input') || (role === 'option' && !el.closest('[role=combobox][aria-expanded=true]') && el.closest('[role=combobox]')));
  return controls.filter((control) => reachable(control, 0) && !doubles(control)).slice(0, MOST_CONTROLS);
}

// A control that holds others, or more text than a name can, is read like the rest of the page, after its number.
function markContainers(controls) {
  const shown = new Map(controls.filter((control) => control.shown).map((control) => [control.el, control]));
  for (const control of shown.values()) {
    const { el, out, role, holder } = control;
    if (shown.has(holder)) shown.get(holder).container = true;
    if (FIELDS.has(el.localName) || out.value !== undefined || out.input_type === 'textarea') continue;
    if (role === 'region' || out.name?.length >= LONGEST_NAME || (el.childElementCount && out.name?.length > LONGEST_HEADING && el.innerText?.trim().includes('\n'))) control.container = true;
  }
  for (const control of shown.values()) {
    control.container &&= control.out.input_type !== 'textarea';
    control.out.container = control.container || undefined;
  }
}

// Pages redefine anything. One part that cannot be read must not cost the rest.
function attempt(read, faults) {
  try {
    return read();
  } catch (error) {
    faults.push(String(error.stack));
    return undefined;
  }
}

// `base` keeps the numbers of different frames apart.
function snapshot(base) {
  boxes = new Map();
  displays = new Map();
  try {
    return readFrame(base);
  } finally {
    boxes = displays = null;
  }
}

function readFrame(base) {
  const { controls, all, roots, frames, adverts, blind } = survey();
  const roles = new Map(controls.map((control) => [control.el, control.role]));
  const page = {
    roles, folded: new Map(), openers: new Map(), declared: declaredOpeners(controls),
    view: viewport(), headings: document.querySelectorAll('h1').length,
  };
  const kept = placeControls(controls, page), groups = new Map(), forms = [...document.querySelectorAll('form')];
  const faults = [], present = presentIn(roots);
  const items = attempt(() => findItems(all, page), faults) || [];
  const itemOf = new Map(items.flatMap((item, index) => item.inside.map((el) => [el, index])));
  seen = new Map();
  const elements = kept.map((control) => {
    const { el } = control, out = attempt(() => describe(control, groups, present), faults) || { role: control.role }, form = formOf(el), number = numberOf(el);
    seen.set(number, control);
    out.id = base + number;
    out.covered = control.covered || undefined;
    out.item = itemOf.get(el);
    if (out.item !== undefined && out.region === 'advert') out.region = undefined;
    if (out.item !== undefined && out.group === items[out.item].title) out.group = undefined;
    if (form) {
      if (!forms.includes(form)) forms.push(form);
      out.form = base + forms.indexOf(form);
      out.posts = !out.href && /^post$/i.test(attr(el, 'formmethod') || attr(form, 'method')) || undefined;
    }
    out.draggable = control.draggable || undefined;
    if (control.role === 'region') out.name = labelOfSection(el) || tidy((el.querySelector(HEADINGS) ?? el.previousElementSibling)?.innerText?.trim().split('\n')[0], LONGEST_HEADING);
    control.out = out;
    return out;
  });
  kept.forEach((control, index) => {
    if (control.shown) return;
    if (!control.hovered) Object.assign(elements[index], { hidden: true, opener: base + numberOf(control.opener) });
    else if (!seen.has(numberOf(control.opener))) seen.set(numberOf(control.opener), { el: control.opener });
    // A menu's entry may be labelled with a long explanation of the word that it shows.
    const words = control.el.hasAttribute('aria-label') && tidy(control.el.textContent, LONGEST_HEADING);
    if (words && hasLetters(words) && !control.out.name?.includes(words)) control.out.icon = words;
  });
  const heading = ['main h1', 'h1', 'h2,[role=heading]'].map((selector) => [...document.querySelectorAll(selector)].find((el) => rendered(el) && hasWords(el.innerText))).find(Boolean);
  const paid = adverts.filter((advert) => !itemOf.has(advert) && !items.some((item) => advert.contains(item.node)));
  const shownFrames = frames.filter((frame) => !paid.some((advert) => advert.contains(frame)) && boxOf(frame)?.height >= SMALLEST_FRAME && boxOf(frame).width >= SMALLEST_FRAME);
  for (const frame of shownFrames) seen.set(numberOf(frame), { el: frame });
  Object.assign(page, { paid, results: new Map(items.map((item) => [item.node, item])), front: attempt(() => dialogsIn(all, kept, page), faults) || new Map() });
  markContainers(kept);
  attempt(() => comparePeers(kept), faults);
  const lines = attempt(() => outlineOf(kept, shownFrames, page), faults) || [];
  return {
    url: location.href, title: tidy(document.title), heading: tidy(heading?.innerText), text: textIn(roots, paid),
    alerts: attempt(() => alertsIn(all, page), faults) || [], ...addAlikeLinks(kept, lines, base), blind, faults: faults.slice(0, 3),
    items: items.map(({ title, text, href, price, rating, cells, opener }) => ({
      title, text, href, price, rating, cells, element: opener && seen.has(numbers.get(opener)) ? base + numberOf(opener) : undefined,
    })),
    captcha: (all.length < LARGEST_WALL && attempt(captchaState, faults)) || null, scripted: document.scripts.length > 0,
    items_group: items.length ? groupOf(parentOf(items[0].node)) : null,
    frames: shownFrames.map((frame) => ({
      number: numberOf(frame), covered: isCovered(frame, frame, page.view),
    })),
  };
}
