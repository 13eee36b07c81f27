// Reads one frame into the fields of core.page.Page. `readFrame` lists the steps.
//
// The steps share a `page` object, which lives for one snapshot:
//   roles             a map from each control's element to its role
//   viewport          see `readViewport`
//   h1Count
//   declaredOpeners   see `findDeclaredOpeners`
//   collapsedCache, openerCache, hoverSelectors
// and, once the items are known:
//   itemByElement
//   adverts           the elements that are adverts
//   dialogs           see `findDialogs`

const MAX_CONTROLS = 5000;
const MAX_MENU_DEPTH = 4; // how many nested menus may have to be opened to reach a control
const MAX_BOT_WALL_ELEMENTS = 300; // on a larger page, a CAPTCHA guards a form and not the whole site
const MIN_FRAME_PX = 20; // smaller frames are trackers
const MAX_REPORTED_ERRORS = 3;

// A node keeps its number for as long as its document lives.
const nodeNumbers = new WeakMap();
let lastNodeNumber = 0;
// The controls of the last snapshot. Frames and hover openers are here too, as just {el}.
let controlsByNumber = new Map();

function numberOf(node) {
  if (!nodeNumbers.has(node)) nodeNumbers.set(node, ++lastNodeNumber);
  return nodeNumbers.get(node);
}

const indexByElement = (controls) => new Map(controls.map((control) => [control.el, control]));

// Reads this frame. An element's id is `idBase` plus its node's number, which keeps the ids of frames apart.
function snapshot(idBase) {
  boxCache = new Map();
  displayCache = new Map();
  try {
    return readFrame(idBase);
  } finally {
    boxCache = null;
    displayCache = null;
  }
}

function readFrame(idBase) {
  const errors = [];
  const scan = findControls();
  const { allElements, shadowRoots } = scan;
  const page = {
    roles: new Map(scan.controls.map((control) => [control.el, control.role])),
    viewport: readViewport(),
    h1Count: document.querySelectorAll('h1').length,
    declaredOpeners: findDeclaredOpeners(scan.controls),
    collapsedCache: new Map(),
    openerCache: new Map(),
  };
  const controls = keepReachableControls(scan.controls, page);
  const items = tryRead(() => findItems(allElements, page), errors) || [];
  const itemIndexByPart = new Map(items.flatMap((item, index) => item.parts.map((el) => [el, index])));

  describeControls(controls, shadowRoots, idBase, errors);
  linkControlsToItems(controls, items, itemIndexByPart);
  linkControlsToForms(controls, idBase);
  linkControlsToOpeners(controls, idBase);

  page.itemByElement = new Map(items.map((item) => [item.el, item]));
  // On a site of classified ads, the items themselves are marked up as adverts.
  page.adverts = scan.adverts.filter((el) => !itemIndexByPart.has(el) && !items.some((item) => el.contains(item.el)));
  const frames = scan.frames.filter((frame) => isContentFrame(frame, page));
  for (const frame of frames) controlsByNumber.set(numberOf(frame), { el: frame });
  page.dialogs = tryRead(() => findDialogs(allElements, controls, page), errors) || new Map();

  markContainers(controls);
  tryRead(() => inferStateFromPeers(controls), errors);
  const outline = tryRead(() => buildOutline(controls, frames, page), errors) || [];
  return {
    url: location.href,
    title: normalizeText(document.title),
    heading: mainHeadingText(),
    text: pageText(shadowRoots, page.adverts),
    alerts: tryRead(() => findAlerts(allElements, page), errors) || [],
    ...addSimilarLinks(controls, outline, idBase),
    items: items.map((item) => toPageItem(item, idBase)),
    items_group: items.length ? groupOf(parentOf(items[0].el)) : null,
    // The rest is for the observer in Python.
    frames: frames.map((frame) => ({ number: numberOf(frame), covered: isCovered(frame, frame, page.viewport) })),
    captcha: (allElements.length < MAX_BOT_WALL_ELEMENTS && tryRead(captchaState, errors)) || null,
    has_scripts: document.scripts.length > 0,
    may_have_closed_roots: scan.mayHaveClosedRoots,
    errors: errors.slice(0, MAX_REPORTED_ERRORS),
  };
}

// Works out each control's visibility. Returns those that are shown, or that hovering or opening menus would show.
function keepReachableControls(controls, page) {
  for (const control of controls) setVisibility(control, page);
  const selectStandIns = controls
    .filter(({ el, target }) => target && target !== el && el.localName === 'select')
    .map(({ target }) => target);
  const controlByElement = indexByElement(controls);
  const isReachable = (control, depth) => {
    if (!control) return false;
    if (control.isShown || control.showsOnHover) return true;
    return depth < MAX_MENU_DEPTH && isReachable(controlByElement.get(control.opener), depth + 1);
  };
  return controls
    .filter((control) => isReachable(control, 0) && !duplicatesSelect(control, selectStandIns))
    .slice(0, MAX_CONTROLS);
}

function setVisibility(control, page) {
  const { el } = control;
  const target = visibleTargetOf(el, page.collapsedCache);
  control.isShown = Boolean(target);
  control.target = target;
  if (target) {
    control.isCovered = isCovered(el, target, page.viewport);
    return;
  }
  control.opener = openerOf(el, page);
  if (!control.opener) {
    control.opener = hoverOpenerOf(el, page);
    control.showsOnHover = Boolean(control.opener);
  }
}

// Returns whether the control is only a part of the widget that stands in for a <select>, which is listed itself.
// The widget's search field and its open options are controls in their own right.
function duplicatesSelect({ el, role, isShown }, standIns) {
  if (el.localName === 'select' || !standIns.some((standIn) => standIn.contains(el))) return false;
  if (!isShown || role === 'combobox') return true;
  if (role === 'textbox') return el.localName !== 'input';
  if (role !== 'option') return false;
  return Boolean(el.closest('[role=combobox]')) && !el.closest('[role=combobox][aria-expanded=true]');
}

// Numbers the controls, and sets `info` on each.
function describeControls(controls, shadowRoots, idBase, errors) {
  const groupCache = new Map();
  const features = detectPageFeatures(shadowRoots);
  controlsByNumber = new Map();
  for (const control of controls) {
    const info = tryRead(() => readControlState(control, groupCache, features), errors) || { role: control.role };
    const number = numberOf(control.el);
    controlsByNumber.set(number, control);
    info.id = idBase + number;
    info.covered = control.isCovered || undefined;
    info.draggable = control.isDraggable || undefined;
    if (control.role === 'region') info.name = dropAreaName(control.el);
    control.info = info;
  }
}

function dropAreaName(el) {
  const heading = el.querySelector(HEADINGS) ?? el.previousElementSibling;
  return sectionLabelOf(el) || normalizeText(firstLineOf(heading), MAX_HEADING_CHARS);
}

function linkControlsToItems(controls, items, itemIndexByPart) {
  for (const { el, info } of controls) {
    info.item = itemIndexByPart.get(el);
    if (info.item === undefined) continue;
    if (info.region === 'advert') info.region = undefined;
    if (info.group === items[info.item].title) info.group = undefined;
  }
}

function linkControlsToForms(controls, idBase) {
  const forms = [...document.querySelectorAll('form')];
  for (const { el, info } of controls) {
    const form = formOf(el);
    if (!form) continue;
    // The query does not find forms in shadow roots.
    if (!forms.includes(form)) forms.push(form);
    info.form = idBase + forms.indexOf(form);
    info.posts = (!info.href && /^post$/i.test(attr(el, 'formmethod') || attr(form, 'method'))) || undefined;
  }
}

function linkControlsToOpeners(controls, idBase) {
  for (const { el, info, isShown, showsOnHover, opener } of controls) {
    if (isShown) continue;
    const openerNumber = numberOf(opener);
    if (!showsOnHover) Object.assign(info, { hidden: true, opener: idBase + openerNumber });
    else if (!controlsByNumber.has(openerNumber)) controlsByNumber.set(openerNumber, { el: opener });
    // A menu entry's ARIA label may be a long explanation that lacks the word which the entry shows.
    const text = el.hasAttribute('aria-label') && normalizeText(el.textContent, MAX_HEADING_CHARS);
    if (text && hasLetters(text) && !info.name?.includes(text)) info.icon = text;
  }
}

function isContentFrame(frame, page) {
  if (page.adverts.some((advert) => advert.contains(frame))) return false;
  const box = boxOf(frame);
  return Boolean(box) && box.height >= MIN_FRAME_PX && box.width >= MIN_FRAME_PX;
}

// Marks the controls that hold other controls, or more text than fits in a name. The outline gives their content
// after their id.
function markContainers(controls) {
  const shown = controls.filter((control) => control.isShown);
  const controlByElement = indexByElement(shown);
  for (const control of shown) {
    const outer = controlByElement.get(control.containedBy);
    if (outer) outer.isContainer = true;
    if (hasBlockContent(control)) control.isContainer = true;
  }
  for (const control of shown) {
    if (control.info.input_type === 'textarea') control.isContainer = false;
    control.info.container = control.isContainer || undefined;
  }
}

function hasBlockContent({ el, role, info }) {
  if (isFieldTag(el) || info.value !== undefined) return false;
  const nameLength = info.name?.length ?? 0;
  if (role === 'region' || nameLength >= MAX_NAME_CHARS) return true;
  return nameLength > MAX_HEADING_CHARS && el.childElementCount > 0 && Boolean(el.innerText?.trim().includes('\n'));
}

function toPageItem({ title, text, href, price, rating, cells, opener }, idBase) {
  const isOpenerListed = opener && controlsByNumber.has(nodeNumbers.get(opener));
  return { title, text, href, price, rating, cells, element: isOpenerListed ? idBase + numberOf(opener) : undefined };
}
