// Names the row, card or dialog that each control is in, and finds the dialogs.

const LONGEST_ROW_NAME = 80;
const TELLING = 24; // characters; a first piece this long names its row without help
const SHORTEST_TITLE = 12; // shorter pieces after the first are mostly badges, which change
const PASSING = /\bago\b|\bjust now\b|\d:\d\d/i;

// The words of a row that stay when it is starred or ticked: its text, links and labels, but no button.
function piecesOf(row) {
  const pieces = row.parts.map((part) => {
    if (typeof part === 'string') return tidy(part.replace(/~~|\(.*?\)/g, ' '));
    const { role, name, checked } = part.out;
    const opens = role === 'link' || (part.scripted && checked === undefined);
    // Among its like, as in a menu or a row of tabs, an entry names only itself.
    return !part.container && ((opens && !(part.el.hasAttribute('class') && likeSibling(part.el))) || (TICKED.has(role) && part.el.labels?.length)) ? name : '';
  });
  const worded = pieces.filter((piece) => piece && hasWords(piece));
  const steady = worded.filter((piece) => !PASSING.test(piece));
  return [...new Set([row.title, ...(steady.length ? steady : worded)].filter(Boolean))];
}

function rowName(pieces) {
  const first = pieces.find((piece) => /\p{L}.*[\p{L}\d].*[\p{L}\d]/u.test(piece)) ?? pieces[0];
  if (!first || first.length >= TELLING) return first ? [first] : [];
  const title = pieces.find((piece) => piece !== first && piece.length >= SHORTEST_TITLE && /\p{L}{2} .*\p{L}{2}/u.test(piece) && !first.includes(piece));
  return title ? [first, title] : [first];
}

const clipWords = (text, longest) => (text.length > longest ? text.slice(0, longest).replace(/\s+\S*$/, '') : text);

// Rows of one list that would have the same name also get the first piece in which they differ.
function tellApart(rows) {
  const alike = new Map();
  for (const row of rows) {
    row.pieces = piecesOf(row);
    row.name = clipWords(rowName(row.pieces).join(' / '), LONGEST_ROW_NAME);
    if (row.name) alike.set(row.name, alike.get(row.name) ?? []).get(row.name).push(row);
  }
  for (const named of alike.values()) {
    for (const row of named.length > 1 ? named : []) {
      let rivals = named.slice(0, MOST_ITEMS).filter((other) => other !== row && parentOf(other.el) === parentOf(row.el));
      // A number, such as an order's, changes less often than a badge does.
      for (const piece of [...row.pieces.filter((each) => /\d{3}/.test(each)), ...row.pieces]) {
        const left = rivals.filter((other) => other.pieces.includes(piece));
        if (left.length < rivals.length) row.name += ` / ${clipWords(piece, LONGEST_ROW_NAME / 2)}`;
        rivals = left;
      }
    }
  }
}

// `rows` has inner rows before those that hold them. A cell or chip counts only where it tells namesakes apart.
function nameRows(rows, controls, page) {
  const inRows = rows.filter((row) => row.parts.some((part) => part.out));
  tellApart(inRows);
  for (const row of inRows.filter((each) => each.name)) {
    const own = row.parts.filter((part) => part.out);
    for (const control of own) {
      const { out } = control;
      if (control.container && control.el === row.el && control.scripted) out.name = row.name;
      const namesItself = !control.container && squeezed(row.pieces[0]) === squeezed(out.name ?? '') && (row.pieces.length === 1 || FIELDS.has(control.el.localName));
      const yields = control.inCell && !row.cell && !row.section && !own.some((other) => other !== control && other.out.name === out.name);
      if (namesItself || (out.row && !yields) || (row.section && !row.title)) continue;
      out.row = row.section ? clipWords(row.title, LONGEST_ROW_NAME) : row.name;
      control.inCell = row.cell;
    }
  }
  for (const dialog of page.front.keys()) {
    const title = labelOfSection(dialog) || tidy([...dialog.querySelectorAll(HEADINGS)].find(rendered)?.innerText || dialog.innerText?.trim().split('\n')[0]);
    for (const { el, out } of controls.filter((control) => within(control.el, dialog))) {
      out.region = 'dialog';
      if (title && !el.matches('[role=option],[role^=menuitem]')) out.row ??= clipWords(title, LONGEST_ROW_NAME);
    }
  }
  const byNode = new Map(controls.map((control) => [control.el, control]));
  for (const control of controls) if (!control.shown) control.out.row ??= byNode.get(control.opener)?.out.row;
}

// What lies in front of the page, each as 'modal' if the rest cannot be used meanwhile, or else as 'open'.
function dialogsIn(all, controls, page) {
  const { layer } = page.view, front = new Map();
  const onTop = (el) => {
    const box = boxOf(el), top = box && topAt(box.left + box.width / 2, Math.max(0, Math.min(box.top + box.height / 2, innerHeight - 1)));
    return Boolean(top) && within(top, el);
  };
  const underLayer = ({ covered, face }) => covered && !within(face, layer) && boxOf(face).top < innerHeight && boxOf(face).bottom > 0;
  const modal = Boolean(layer) && (layer.matches('dialog,[aria-modal=true]') || Boolean(layer.querySelector('[aria-modal=true]')) || controls.some(underLayer));
  const overLayer = (el) => {
    const box = boxOf(el);
    return document.elementsFromPoint(box.left + box.width / 2, Math.min(box.top + box.height / 2, innerHeight - 1)).includes(layer);
  };
  for (const el of all) {
    const declared = el.localName === 'dialog' || (el.hasAttribute('role') || el.hasAttribute('aria-modal')) && landmarkOf(el) === 'dialog';
    if (!(declared || modal) || [...front.keys()].some((dialog) => within(el, dialog))) continue;
    const floats = modal && (el === layer || (/^(fixed|absolute)$/.test(styleOf(el).position) && !within(layer, el) && onTop(el) && overLayer(el)));
    if (floats || (declared && boxOf(el) && !foldedAway(el, page.folded) && (!modal || onTop(el)))) front.set(el, modal ? 'modal' : 'open');
  }
  return front;
}
