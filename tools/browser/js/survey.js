// Finds the controls: those with a role, and those that only a script or a style makes clickable.

const NEVER_CONTROLS = new Set(['html', 'body', 'form', 'main', 'iframe', 'table', 'thead', 'tbody', 'ul', 'ol', 'canvas']);
const LONGEST_ADVERT = 400;
const probed = new WeakSet();

// Visits the page as it is drawn: through shadow roots and slots.
function survey() {
  const found = { controls: [], all: [], roots: [], frames: [], adverts: [], blind: false };
  const visit = (el, above) => {
    const tag = el.localName;
    if (UNREAD.has(tag) && !FIELDS.has(tag)) return;
    found.all.push(el);
    const role = roleOf(el), root = shadowOf(el), place = found.controls.length;
    const region = above.region === 'advert' ? 'advert' : (!role && isAdvert(el) && found.adverts.push(el) && 'advert') || landmarkOf(el) || above.region;
    const cursor = role ? 'pointer' : styleOf(el).cursor;
    if (role) found.controls.push({ el, role, region });
    if (tag === 'iframe' || tag === 'frame') found.frames.push(el);
    if (root) found.roots.push(root);
    else if (!role && mayHideRoot(el)) found.blind = true;
    if (tag !== 'svg' && !FIELDS.has(tag) && (root || tag === 'slot' || el.firstElementChild)) {
      const owned = above.owned || (role && role !== 'combobox' && role !== 'treeitem') || (tag === 'label' && el.control);
      const here = { region, cursor, owned, delegated: listening.has(el) ? delegatedBy(el, above.delegated) : above.delegated };
      for (const child of tag === 'slot' ? slotted(el) : childrenOf(root || el)) visit(child, here);
    }
    if (role || above.owned || NEVER_CONTROLS.has(tag) || cursor.endsWith('resize')) return;
    const pointed = cursor === 'pointer' && above.cursor !== 'pointer';
    const heard = Boolean(listening.has(el) || el.onclick || el.onmousedown);
    const row = tag === 'li' && (listening.has(el.parentNode) || el.parentNode.onclick);
    if (!(pointed || heard || row || (above.delegated && el.matches(above.delegated)))) return;
    if (tag === 'label' && (el.control || el.htmlFor || !pointed)) return;
    if (standsAlone(el, found.controls.slice(place), pointed, heard)) {
      const inner = found.controls.splice(place).filter((control) => !control.scripted || control.heard);
      const role = tag === 'th' || attr(el, 'role') === 'columnheader' ? 'columnheader' : 'button';
      found.controls.push({ el, role, region, scripted: true, heard }, ...inner);
    }
  };
  if (document.body) visit(document.body, { delegated: delegatedBy(document, '') });
  return found;
}

// On a site of classified ads the results are called so too: the snapshot lets results win.
function isAdvert(el) {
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
  if (shown.every((control) => control.scripted && !control.heard)) return heard && shown.length === 1;
  const covered = shown.reduce((sum, control) => sum + wordsIn(control.el).length * Boolean(control.el.textContent), 0);
  const wrapsField = shown.some((control) => FIELDS.has(control.el.localName) || control.role === 'link');
  return pointed && (heard || el.localName === 'th') && !wrapsField && covered * 2 < length;
}
