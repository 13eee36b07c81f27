// Finds the controls and reads their state.

const MOST_OPTIONS = 300;
const MOST_HINT_WORDS = 14;
const OVERLAY_SHARE = 0.6; // of the viewport; anything smaller can be scrolled out from under
const TICKED = new Set(['checkbox', 'radio', 'switch', 'menuitemcheckbox', 'menuitemradio']);
const NEVER_CONTROLS = new Set(['html', 'body', 'form', 'main', 'iframe', 'table', 'tbody', 'ul', 'ol', 'canvas']);

// Visits the page as it is drawn: through shadow roots and slots.
function survey() {
  const found = { controls: [], all: [], roots: [], frames: [], blind: false };
  const delegated = delegatedSelectors();
  const visit = (el, region, pointerAbove, owner) => {
    const tag = el.localName;
    if (UNREAD.has(tag) && !FIELDS.has(tag)) return;
    found.all.push(el);
    region = landmarkOf(el) || region;
    const role = roleOf(el);
    const pointer = role ? true : styleOf(el).cursor === 'pointer';
    const place = found.controls.length;
    if (role) found.controls.push({ el, role, region });
    if (tag === 'iframe' || tag === 'frame') found.frames.push(el);
    const root = shadowOf(el);
    if (root) found.roots.push(root);
    else if (tag.includes('-') && !role && !el.firstElementChild && !el.textContent.trim() && !probed.has(el) && el.offsetHeight > 8) {
      probed.add(el);
      found.blind = true;
    }
    if (tag !== 'svg' && !FIELDS.has(tag)) {
      const slotted = tag === 'slot' && el.assignedElements({ flatten: true });
      const inside = owner || (role && role !== 'combobox' && role !== 'treeitem') || (tag === 'label' && el.control);
      for (const child of slotted || childrenOf(root || el)) visit(child, region, pointer, inside);
    }
    if (role || owner || NEVER_CONTROLS.has(tag) || (tag === 'label' && el.control)) return;
    const pointed = pointer && !pointerAbove;
    const heard = listening.has(el) || el.onclick || el.onmousedown;
    const row = tag === 'li' && (listening.has(el.parentNode) || el.parentNode.onclick);
    if (!(pointed || heard || row || (delegated && el.matches(delegated)))) return;
    if (standsAlone(el, found.controls.slice(place), pointed, heard)) {
      const inner = found.controls.splice(place).filter((control) => !control.scripted || control.heard);
      const role = tag === 'th' || attr(el, 'role') === 'columnheader' ? 'columnheader' : 'button';
      found.controls.push({ el, role, region, scripted: true, heard }, ...inner);
    }
  };
  if (document.body) visit(document.body, null, false, false);
  return found;
}
const probed = new WeakSet();

// Whether something that takes clicks is itself a control, and not a container that listens for those inside it.
function standsAlone(el, inner, pointed, heard) {
  const length = tidy(el.textContent, 1000).length;
  const shown = inner.filter((control) => rendered(control.el));
  if (!shown.length) return pointed || (length <= LONGEST_NAME && el.offsetHeight < innerHeight / 2);
  if (shown.every((control) => control.scripted && !control.heard)) return Boolean(heard) && shown.length === 1;
  const covered = shown.reduce((sum, control) => sum + tidy(control.el.textContent).length, 0);
  const wrapsField = shown.some((control) => FIELDS.has(control.el.localName) || control.role === 'link');
  return pointed && Boolean(heard) && !wrapsField && covered * 2 < length;
}

function boxOf(el) {
  if (!rendered(el) && styleOf(el).display !== 'contents') return null;
  const box = el.getBoundingClientRect();
  if (box.width > 1 && box.height > 1) return box.right + scrollX > 0 || document.dir === 'rtl' ? box : null;
  // A link around a floated picture has no size of its own.
  if (styleOf(el).overflow !== 'visible') return null;
  for (const child of childrenOf(el)) {
    const inner = boxOf(child);
    if (inner) return inner;
  }
  return null;
}

// Squeezed to nothing by a closed panel, or in a drawer that waits off the side of the screen.
function foldedAway(el, known) {
  if (!el || el === document.body) return false;
  if (!known.has(el)) {
    const style = styleOf(el);
    let folded = style.opacity === '0' && style.pointerEvents === 'none';
    if (!folded && (style.overflowY !== 'visible' || style.position === 'fixed') && style.display !== 'contents') {
      const box = el.getBoundingClientRect();
      folded = style.overflowY !== 'visible' && (box.height <= 1 || box.width <= 1);
      folded ||= style.position === 'fixed' && box.width > 0 && (box.left >= innerWidth || box.top >= innerHeight);
    }
    known.set(el, folded || (style.position !== 'fixed' && foldedAway(parentOf(el), known)));
  }
  return known.get(el);
}

// What a person would press to work the control: itself or, for a restyled input, what is drawn in its place.
function faceOf(el, known = new Map()) {
  const shows = (node) => node && boxOf(node) && !foldedAway(node, known);
  if (shows(el)) return el;
  if (!FIELDS.has(el.localName)) return null;
  if (el.localName === 'select') return [el.nextElementSibling, el.previousElementSibling].find((node) => shows(node) && standsInFor(node, el)) || null;
  if (!/^(checkbox|radio|file)$/.test(el.type)) return rendered(el) && attr(el, 'role') === 'combobox' && shows(el.parentElement) ? el.parentElement : null;
  const label = [...el.labels].find(shows);
  return label || (el.type === 'file' || rendered(el) ? [el.parentElement].find(shows) : null) || null;
}

function standsInFor(node, select) {
  if (node.matches('label,select')) return false;
  const chosen = tidy(select.selectedOptions[0]?.label);
  return Boolean(node.querySelector('[role=combobox],[aria-haspopup]') || /select/i.test(attr(node, 'class')) || (chosen && tidy(node.textContent).startsWith(chosen)));
}

function topAt(x, y) {
  let top = document.elementFromPoint(x, y);
  for (let inner; top && (inner = shadowOf(top)?.elementFromPoint(x, y)) && inner !== top; ) top = inner;
  return top;
}

function reaches(top, face, el) {
  if (within(top, face) || top.closest('label')?.control === el) return true;
  // Slotted text belongs to the host; a restyled input lies under its own decoration.
  if (shadowOf(top) && within(face, top)) return true;
  return FIELDS.has(el.localName) && top !== el.parentElement && !roleOf(top) && within(top, el.parentElement) && isSmall(el.parentElement);
}
const isSmall = (el) => el.getBoundingClientRect().height < 80;

function pinnedAncestor(el) {
  while (el && !/^(fixed|sticky)$/.test(styleOf(el).position)) el = parentOf(el);
  return el;
}

function fillsViewport(el) {
  const box = el.getBoundingClientRect();
  return Math.min(box.width, innerWidth) * Math.min(box.height, innerHeight) >= OVERLAY_SHARE * innerWidth * innerHeight;
}

// The layer, if any, that lies over the whole page and so also over what is not on screen now.
function overlay() {
  const modal = document.querySelector('dialog:modal');
  if (modal) return modal;
  for (const [x, y] of [[0.03, 0.5], [0.5, 0.5], [0.95, 0.5]]) {
    const layer = pinnedAncestor(topAt(x * innerWidth, y * innerHeight));
    if (layer && fillsViewport(layer)) return layer;
  }
  return null;
}

function isCovered(el, face, layer) {
  if (el.closest('[inert]')) return true;
  const box = boxOf(face), x = box.left + box.width / 2, y = box.top + box.height / 2;
  const top = x >= 0 && y >= 0 && x < innerWidth && y < innerHeight && topAt(x, y);
  if (!top) return Boolean(layer) && !within(face, layer) && !pinnedAncestor(face);
  if (reaches(top, face, el) || pointOn(face, el).point) return false;
  if (layer && !within(face, layer)) return true;
  // It is only scrolled out of its own pane, or under a bar that stays while the page scrolls.
  if (!document.elementsFromPoint(x, y).some((under) => within(under, face) || shadowOf(under))) return false;
  const bar = pinnedAncestor(top);
  return !bar || Boolean(pinnedAncestor(face)) || document.documentElement.scrollHeight <= innerHeight;
}

// A point at which a click would land on the control, or else what lies over it.
function pointOn(face, el) {
  let over = null;
  const lines = [...face.getClientRects()].filter((box) => box.width > 1 && box.height > 1).slice(0, 3);
  for (const box of lines.length ? lines : [boxOf(face)].filter(Boolean)) {
    const left = Math.max(box.left, 0), right = Math.min(box.right, innerWidth);
    const upper = Math.max(box.top, 0), lower = Math.min(box.bottom, innerHeight);
    if (left >= right || upper >= lower) continue;
    for (const [across, down] of [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85], [0.04, 0.5]]) {
      const x = left + (right - left) * across, y = upper + (lower - upper) * down, top = topAt(x, y);
      if (top && reaches(top, face, el) && !belongsToAnother(top, face, el)) return { point: { x, y } };
      over ||= top;
    }
  }
  return { over };
}

// A click on a card must not land on the button inside it, nor one on a label on the link inside it.
function belongsToAnother(top, face, el) {
  const inner = top.closest('a[href],button,select,[role=button]');
  return Boolean(inner) && inner !== el && inner !== face && face.contains(inner) && (face.localName === 'label' || !roleOf(el));
}

// The control, and the wrappers that hold nothing else: sites put state classes on either.
function withWrappers(el) {
  const chain = [el];
  for (let up = el.parentElement; up && chain.length < 4 && up !== document.body; up = up.parentElement) {
    const others = [...childrenOf(up)].filter((child) => child !== chain.at(-1) && !/^(ul|ol)$/.test(child.localName));
    if (others.length > 3 || others.some((child) => child.localName === chain.at(-1).localName || child.matches(NATIVE) || child.querySelector(NATIVE))) break;
    chain.push(up);
    if (up.localName === 'li') break;
  }
  return chain;
}

const flag = (el, name) => ({ true: true, false: false })[attr(el, name)];
const inState = (el, kind) => isA(el, kind) && !classesOf(el).some((name) => /(^|[-_])(not|non|no)[-_]/.test(name));

function isCurrent(el, chain) {
  if (chain.some((node) => (attr(node, 'aria-current') || 'false') !== 'false' || flag(node, 'aria-selected'))) return true;
  if (flag(el, 'aria-pressed') || /^(active|on|checked)$/.test(attr(el, 'data-state'))) return true;
  if (FIELDS.has(el.localName)) return false;
  const leads = (node) => classesOf(node).some((name) => /^(selected|active|current)(?=[A-Z_-])/.test(name.replace(/^.*(--|__(?=[a-z]+[A-Z]))/, '')));
  return chain.some((node, depth) => (depth === 0 || !node.matches('ul,ol,[role=tabpanel]')) && inState(node, 'current')) || leads(el);
}

function sortOf(header) {
  const declared = attr(header, 'aria-sort');
  if (declared) return { ascending: 'asc', descending: 'desc' }[declared];
  const parts = [header, ...header.querySelectorAll('*')].filter(rendered), text = header.innerText;
  const up = /[▲△▴↑⬆]/.test(text) || parts.some((node) => marked(node, 'ascending'));
  const down = /[▼▽▾↓⬇]/.test(text) || parts.some((node) => marked(node, 'descending'));
  return up === down ? undefined : up ? 'asc' : 'desc';
}
const columnName = (header) => tidy((header.innerText || header.textContent).replace(/[▲△▴↑⬆▼▽▾↓⬇↕⇅\ufe0e\ufe0f]/g, ''), LONGEST_HEADING);

function hintOf(el, name) {
  const parts = ['name', 'id', 'title', 'placeholder', 'data-testid', 'data-action', 'rel'].map((key) => attr(el, key));
  if (!/^(on|off)$/.test(attr(el, 'autocomplete'))) parts.push(attr(el, 'autocomplete'));
  if (el.type === 'radio' || el.type === 'checkbox') parts.push(attr(el, 'value'));
  const plain = name.length < 3;
  if (plain && el.type === 'submit' && el.form) parts.push((attr(el, 'formaction') || attr(el.form, 'action') || '').split('?')[0].replace(/^\w+:\/\/[^/]+/, ''));
  for (const icon of el.firstElementChild ? [...el.querySelectorAll(plain ? '*' : 'i,svg')].slice(0, 4) : []) {
    const source = attr(icon, 'src') || attr(icon, 'href') || attr(icon, 'xlink:href') || '';
    parts.push(attr(icon, 'data-icon'), attr(icon, 'data-testid'), ...classesOf(icon), source.startsWith('data:') ? '' : source.split(/[/#]/).at(-1));
  }
  parts.push(...classesOf(el));
  if (plain && el.parentElement) parts.push(...classesOf(el.parentElement));
  // CSS modules put the path of the source file before the class.
  const words = split(parts.filter(Boolean).join(' ').replace(/\S*[-_]module_+/g, '')).filter((word) => (word.length > 1 || word === 'q') && !KINDS.styling.has(word) && !/^\d/.test(word));
  return [...new Set(words)].slice(0, MOST_HINT_WORDS).join(' ');
}

function optionsOf(el) {
  if (el.localName === 'select' || el.list) {
    return [...(el.list || el).options].slice(0, MOST_OPTIONS).map((option) => ({
      label: tidy(option.label || option.value), value: option.value, selected: option.selected, disabled: option.matches(':disabled'),
    }));
  }
  const lists = byId(el, attr(el, 'aria-controls') || attr(el, 'aria-owns'));
  return lists.flatMap((list) => [...list.querySelectorAll('[role=option]')]).slice(0, MOST_OPTIONS).map((option) => ({
    label: nameOf(option), value: attr(option, 'data-value') || '', selected: Boolean(flag(option, 'aria-selected')), disabled: isDisabled(option),
  }));
}

function heldBy(el, role) {
  if (el.localName === 'select') return [...el.selectedOptions].map((option) => tidy(option.label)).join(', ');
  if (el.type === 'file') return [...el.files].map((file) => file.name).join(', ');
  if (el.type === 'password') return '•'.repeat(el.value.length);
  if (FIELDS.has(el.localName)) return role === 'button' || TICKED.has(role) ? undefined : el.value;
  if (role === 'slider' || role === 'spinbutton') return attr(el, 'aria-valuenow') ?? attr(el, 'aria-valuetext') ?? undefined;
  if (role === 'textbox' || role === 'searchbox') return el.innerText.trim();
  return role === 'combobox' || attr(el, 'aria-haspopup') === 'listbox' ? wordsIn(el) : undefined;
}

function isDisabled(el, chain = withWrappers(el)) {
  if (el.matches(':disabled') || el.closest('[aria-disabled=true]')) return true;
  return !FIELDS.has(el.localName) && chain.slice(0, 2).some((node) => inState(node, 'disabled'));
}

const isReadonly = (el) => Boolean(el.readOnly || flag(el, 'aria-readonly'));
const formOf = (el) => (el.form instanceof HTMLFormElement ? el.form : el.closest('form'));

// The fields of core.page.Element that the control alone decides. What is false or empty is left out.
function describe({ el, role, region }, groups) {
  const name = nameOf(el), chain = withWrappers(el);
  const out = { role, name, region: region || undefined, group: groupOf(el, groups) || undefined };
  out.hint = hintOf(el, name) || undefined;
  out.current = isCurrent(el, chain) || undefined;
  out.disabled = isDisabled(el, chain) || undefined;
  out.expanded = el.localName === 'summary' ? Boolean(el.parentElement.open) : flag(el, 'aria-expanded');
  const header = el.closest('th:not([scope=row]),[role=columnheader],[aria-sort]');
  if (header && !header.parentElement.querySelector(':scope > td a[href]')) Object.assign(out, { column: columnName(header), sorted: sortOf(header) });
  out.focused = el.matches(':focus') || undefined;
  if (typeof el.href === 'string' && leadsAway(el)) out.href = el.href;
  if (role === 'link') return out;
  out.value = heldBy(el, role);
  out.checked = el.type === 'checkbox' || el.type === 'radio' ? el.checked : TICKED.has(role) ? Boolean(flag(el, 'aria-checked')) : flag(el, 'aria-pressed');
  out.readonly = isReadonly(el) || undefined;
  out.required = el.required || flag(el, 'aria-required') || undefined;
  if (el.localName === 'input' || el.localName === 'button') out.input_type = el.type === 'submit' && !el.form ? 'button' : el.type;
  if (el.localName === 'textarea' || el.isContentEditable) out.input_type = 'textarea';
  if (role === 'combobox' && el.localName !== 'select' && !out.input_type) out.input_type = 'custom';
  if (role === 'combobox' || role === 'listbox' || el.hasAttribute('aria-haspopup')) out.options = optionsOf(el);
  out.minimum = attr(el, 'min') || attr(el, 'aria-valuemin') || undefined;
  out.maximum = attr(el, 'max') || attr(el, 'aria-valuemax') || undefined;
  return out;
}
