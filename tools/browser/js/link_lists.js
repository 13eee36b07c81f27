// Pages with thousands of controls are mostly long lists of bare links. Far down, such a row differs from the one
// before it only in its words and address, so the rest is copied from that one and not worked out again.

const ROWS_READ_IN_FULL = 200; // as many as can be results

// The link, if it is all that the row holds.
function onlyLinkIn(row) {
  const link = row.firstElementChild;
  if (row.localName !== 'li' || link?.localName !== 'a' || link.nextElementSibling || link.firstElementChild || listening.has(row)) return null;
  const hasOnly = (el, more) => el.getAttributeNames().every((name) => name === 'class' || name === more);
  return hasOnly(row) && hasOnly(link, 'href') && leadsAway(link) && row.textContent.trim() === link.textContent.trim() ? link : null;
}

// Visits a list's rows, and notes under the last control that was read in full the links that are like it.
function visitRows(list, controls, visit) {
  const focus = document.activeElement;
  let model = null, count = 0;
  for (let row = list.firstElementChild; row; row = row.nextElementSibling) {
    const link = ++count >= ROWS_READ_IN_FULL && onlyLinkIn(row), name = link && tidy(link.textContent);
    const plain = link && hasLetters(name) && name.length > 3 && name.length < LONGEST_NAME && link !== focus && rendered(link);
    if (plain && model && attr(row, 'class') === attr(model.el.parentElement, 'class') && attr(link, 'class') === attr(model.el, 'class')) {
      (model.alike ??= []).push({ el: link, name });
    } else {
      visit(row);
      // What lies over a row on screen says nothing about the next one.
      const box = plain && controls.at(-1)?.el === link && boxOf(link);
      model = box && (box.top > innerHeight || box.bottom < 0) ? controls.at(-1) : null;
    }
  }
}

// Puts the noted links after their models, among the elements and in the outline.
function addAlikeLinks(controls, outline, base) {
  const added = new Map();
  const elements = controls.flatMap((model) => {
    const alike = (model.alike ?? []).slice(0, Math.max(0, MOST_CONTROLS - seen.size)).map(({ el, name }) => {
      const number = numberOf(el), out = { ...model.out, id: base + number, name, href: el.href, item: undefined };
      seen.set(number, { el, role: model.role, opener: model.opener, holder: model.holder, out });
      return out;
    });
    if (alike.length) added.set(model.out.id, alike);
    return [model.out, ...alike];
  });
  const after = (line) => line.parts.flatMap((part) => added.get(part) ?? []).map(({ id }) => ({ ...line, parts: [id] }));
  return { elements, outline: added.size ? outline.flatMap((line) => [line, ...after(line)]) : outline };
}
