// Finds the controls: those with a role, and those that only a script or a style makes clickable.

const NEVER_CONTROLS = new Set(['html', 'body', 'form', 'main', 'iframe', 'table', 'thead', 'tbody', 'ul', 'ol', 'canvas']);
const LONGEST_ADVERT = 400;
const probed = new WeakSet();

const HAND = /^(pointer|grab|move)$/;
// What a handler further up, which cannot be seen from here, commonly looks for.
const WIRED = '[data-action],[data-toggle],[data-bs-toggle],[hx-get],[hx-post],[aria-expanded],[aria-haspopup],[aria-pressed]';

function hold(el, inner) {
  for (const control of inner) control.holder ??= el;
  return inner;
}

// The selectors of the page's style rules that `wanted` picks. A sheet from another origin cannot be read.
const selectorCache = new WeakMap();
function selectorsWhere(wanted) {
  // A nested rule's `&` stands for the selector around it, and declarations under a nested @media have no other.
  const inRules = (rules, outer) => [...rules].flatMap((rule) => {
    const own = rule.selectorText, selector = own && outer ? own.replaceAll('&', outer.includes(',') ? `:is(${outer})` : outer) : own || outer;
    const inner = rule.cssRules?.length ? inRules(rule.cssRules, selector) : [];
    return selector && rule.style && wanted(selector, rule.style) ? [selector, ...inner] : inner;
  });
  return [...document.styleSheets].flatMap((sheet) => {
    const rules = attempt(() => sheet.cssRules, []) ?? [];
    if (selectorCache.get(sheet)?.length !== rules.length) selectorCache.set(sheet, { length: rules.length, found: new Map() });
    const { found } = selectorCache.get(sheet);
    return found.get(wanted) ?? found.set(wanted, inRules(rules)).get(wanted);
  });
}

// The cursor is inherited, so a star in a clickable row shows that it is a control only by a rule of its own.
const setsHand = (selector, style) => HAND.test(style.cursor) && !selector.includes('*');
let handRules = null; // for one survey
function pointsItself(el) {
  if (!el.hasAttributes() || (el instanceof SVGElement && el.localName !== 'svg')) return false;
  handRules ??= `:is(${selectorsWhere(setsHand).join(',')})`;
  return HAND.test(el.style?.cursor) || el.matches(handRules);
}

// Visits the page as it is drawn: through shadow roots and slots.
function survey() {
  const found = { controls: [], all: [], roots: [], frames: [], adverts: [], blind: false };
  handRules = null;
  const visit = (el, above) => {
    unclobberForm(el);
    const tag = el.localName;
    if (UNREAD.has(tag) && !FIELDS.has(tag)) return;
    found.all.push(el);
    const role = roleOf(el), root = shadowOf(el), place = found.controls.length;
    const region = above.region === 'advert' ? 'advert' : (!role && isAdvert(el) && found.adverts.push(el) && 'advert') || landmarkOf(el) || above.region;
    const cursor = role ? 'pointer' : styleOf(el).cursor;
    if (role) found.controls.push({ el, role, region, draggable: attr(el, 'draggable') === 'true' });
    if (tag === 'iframe' || tag === 'frame') found.frames.push(el);
    if (root) found.roots.push(root);
    else if (!role && mayHideRoot(el)) found.blind = true;
    if (tag !== 'svg' && !FIELDS.has(tag) && (root || tag === 'slot' || el.firstElementChild)) {
      const owned = above.owned || (role && role !== 'combobox' && role !== 'treeitem') || (tag === 'label' && el.control);
      const here = { region, cursor, owned, delegated: listening.has(el) ? delegatedBy(el, above.delegated) : above.delegated };
      if ((tag === 'ul' || tag === 'ol') && !owned) visitRows(el, found.controls, (row) => visit(row, here));
      else for (const child of tag === 'slot' ? slotted(el) : (root || el).children) visit(child, here);
    }
    if (role) return hold(el, found.controls.slice(place + 1));
    if (above.owned || NEVER_CONTROLS.has(tag) || cursor.endsWith('resize')) return;
    const pointed = HAND.test(cursor) && (above.cursor !== cursor || pointsItself(el));
    const heard = Boolean(listening.has(el) || el.onclick || el.onmousedown || attr(el, 'draggable') === 'true');
    const row = tag === 'li' && (listening.has(el.parentNode) || el.parentNode.onclick);
    if (!(pointed || heard || row || (above.delegated && el.matches(above.delegated)) || (el.hasAttributes() && el.matches(WIRED)))) return;
    if (tag === 'label' && (el.control || el.htmlFor || !pointed)) return;
    // The drawing of a restyled tick box.
    if (!heard && !el.textContent.trim() && el.previousElementSibling?.matches('input[type=checkbox],input[type=radio]')) return;
    // Inside something else that can be clicked, it may be only a part of that.
    const distinct = heard || (above.cursor === cursor && pointed) || el.matches(WIRED);
    if (standsAlone(el, found.controls.slice(place), pointed, heard)) {
      const inner = found.controls.splice(place).filter((control) => !control.scripted || control.distinct);
      const role = tag === 'th' || attr(el, 'role') === 'columnheader' ? 'columnheader' : 'button';
      found.controls.push({ el, role, region, scripted: true, distinct, draggable: attr(el, 'draggable') === 'true' || /^(grab|move)$/.test(cursor) }, ...hold(el, inner));
    }
  };
  if (document.body) visit(document.body, { delegated: delegatedBy(document, '') });
  found.controls = found.controls.filter((control) => !fillsHolder(control));
  addDropAreas(found);
  return found;
}

// The face of a drop-down, or the icon that is all of a button, is no second control.
function fillsHolder({ el, scripted, holder }) {
  const box = scripted && holder && boxOf(el), outer = box && boxOf(holder);
  return Boolean(outer) && 2 * box.width * box.height > outer.width * outer.height && tidy(holder.innerText) === tidy(el.innerText);
}

// Where things can be dragged, the places that take them need numbers: also a column that is empty now.
function addDropAreas({ controls, all }) {
  const dragged = controls.filter((control) => control.draggable);
  if (!dragged.length) return;
  const homes = dragged.map(({ el }) => parentOf(el)), shapes = new Set(homes.filter((home) => attr(home, 'class')).map(shapeOf));
  const known = new Set(controls.map(({ el }) => el));
  const areas = all.filter((el) => !known.has(el) && el !== document.body && (takingDrops.has(el) || el.ondrop || shapes.has(shapeOf(el))) && rendered(el));
  const innermost = areas.filter((area) => !areas.some((other) => other !== area && area.contains(other)));
  // The one list that holds them all is reordered by dropping on its rows.
  for (const el of innermost) if (!homes.every((home) => el.contains(home)) || innermost.length > 1) controls.push({ el, role: 'region' });
}

// On a site of classified ads the results are called so too: the snapshot lets results win.
function isAdvert(el) {
  if (!el.hasAttributes()) return false;
  const names = [attr(el, 'id'), attr(el, 'aria-label'), ...classesOf(el)].filter(Boolean);
  const named = names.some((name) => KINDS.advert.has(name.toLowerCase()) || (/^ads?[-_](slot|unit|banner|box)/i.test(name)));
  return named && el.textContent.length < LONGEST_ADVERT && !el.querySelector('h1,input,select');
}

const slotted = (slot) => (slot.assignedNodes().length ? slot.assignedElements() : slot.children);

// An empty custom element that takes up room. Each is reported once.
function mayHideRoot(el) {
  if (!el.localName.includes('-') || el.firstElementChild || probed.has(el) || el.textContent.trim() || !(el.offsetHeight > 8)) return false;
  probed.add(el);
  return true;
}

// Whether something that takes clicks is itself a control, and not a container that listens for those inside it.
function standsAlone(el, inner, pointed, heard) {
  const length = tidy(el.textContent, 1000).length;
  const shown = rendered(el) ? inner.filter((control) => FIELDS.has(control.el.localName) ? faceOf(control.el) : boxOf(control.el)) : inner;
  if (!shown.length) return pointed || (length <= LONGEST_NAME && el.offsetHeight < innerHeight / 2);
  if (shown.every((control) => control.scripted && !control.distinct)) return pointed || (heard && shown.length === 1);
  const taken = shown.filter((control) => !control.holder).reduce((sum, { el: part }) => sum + tidy(part.labels?.[0]?.textContent ?? part.textContent, 1000).length, 0);
  // A row opens something by its own words. A wrapper round a link or a field adds nothing to it.
  const isRow = () => (el.matches(ROWS) && el.offsetHeight < innerHeight / 3) || attr(el, 'draggable') === 'true' || (likeSibling(el) && el.offsetHeight < innerHeight / 4 && !el.querySelector('input[type=text],textarea,select'));
  return length - taken > 2 && (pointed || (heard && isRow()));
}
