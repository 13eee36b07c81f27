// A fast path for long lists of bare links, which is what most pages with thousands of controls consist of.
//
// Far down such a list, a row differs from the previous one only in its text and URL. So one link, the template, is
// read in full. The links after it are kept as its `similarLinks`, and get a copy of its other fields at the end.

const MAX_FULLY_READ_ROWS = MAX_ITEMS;
const MIN_SIMILAR_LINK_CHARS = 4; // a shorter name gets extra hints from its markup

// Returns the row's link if the row holds nothing else and neither has special attributes, or else null.
function onlyLinkIn(row) {
  const link = row.firstElementChild;
  if (row.localName !== 'li' || link?.localName !== 'a') return null;
  if (link.nextElementSibling || link.firstElementChild || pressTargets.has(row)) return null;
  const isBare =
    row.getAttributeNames().every((name) => name === 'class') &&
    link.getAttributeNames().every((name) => name === 'class' || name === 'href');
  return isBare && isNavigatingLink(link) && row.textContent.trim() === link.textContent.trim() ? link : null;
}

const hasOrdinaryName = (name) =>
  hasLetters(name) && name.length >= MIN_SIMILAR_LINK_CHARS && name.length < MAX_NAME_CHARS;
const haveSameClass = (first, second) => attr(first, 'class') === attr(second, 'class');

// Calls `visit` for each row of a list, except those that can be copied from a template. `visit` adds to `controls`.
function visitListRows(list, controls, visit) {
  const focused = document.activeElement;
  let template = null;
  let rowCount = 0;
  for (let row = list.firstElementChild; row; row = row.nextElementSibling) {
    rowCount++;
    const link = rowCount >= MAX_FULLY_READ_ROWS && onlyLinkIn(row);
    const name = link && normalizeText(link.textContent);
    const isOrdinary = link && hasOrdinaryName(name) && link !== focused && isRendered(link);
    if (isOrdinary && template && haveSameClass(row, template.el.parentElement) && haveSameClass(link, template.el)) {
      template.similarLinks ??= [];
      template.similarLinks.push({ el: link, name });
      continue;
    }
    visit(row);
    // A link in the viewport cannot be a template, because something may cover it but not the next one.
    const box = isOrdinary && controls.at(-1)?.el === link && boxOf(link);
    template = box && (box.top > innerHeight || box.bottom < 0) ? controls.at(-1) : null;
  }
}

// Returns the snapshot's `elements` and `outline`, with the similar links inserted after their templates.
function addSimilarLinks(controls, outline, idBase) {
  const elements = [];
  const copiesByTemplateId = new Map();
  for (const control of controls) {
    elements.push(control.info);
    if (!control.similarLinks) continue;
    const room = Math.max(0, MAX_CONTROLS - controlsByNumber.size);
    const copies = control.similarLinks.slice(0, room).map((link) => copyTemplate(control, link, idBase));
    elements.push(...copies);
    copiesByTemplateId.set(control.info.id, copies);
  }
  if (!copiesByTemplateId.size) return { elements, outline };
  const withCopies = (line) => {
    const copies = line.parts.flatMap((part) => copiesByTemplateId.get(part) ?? []);
    return [line, ...copies.map(({ id }) => ({ ...line, parts: [id] }))];
  };
  return { elements, outline: outline.flatMap(withCopies) };
}

// Registers a similar link as a control, and returns its `info`.
function copyTemplate(template, { el, name }, idBase) {
  const number = numberOf(el);
  const info = { ...template.info, id: idBase + number, name, href: el.href, item: undefined };
  const { role, opener, containedBy } = template;
  controlsByNumber.set(number, { el, role, opener, containedBy, info });
  return info;
}
