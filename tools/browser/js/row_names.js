// Names the row, card or dialog that each control is in, which tells one "Delete" button from the next. The rows come
// from outline_layout.js.

const MAX_ROW_NAME_CHARS = 80;
const MIN_DISTINCTIVE_CHARS = 24; // a first text this long names its row by itself
const MIN_TITLE_CHARS = 12; // shorter texts after the first are mostly badges, which change
// "5 min ago", "just now", "12:30"
const VOLATILE_TEXT = /\bago\b|\bjust now\b|\d:\d\d/i;

function truncateAtWord(text, maxChars) {
  return text.length > maxChars ? text.slice(0, maxChars).replace(/\s+\S*$/, '') : text;
}

// Returns the texts of a row that stay the same when it is starred or checked: its title, plain text, links and
// labels. Buttons, remarks in brackets and, if possible, times are left out.
function stableTextsOf(row) {
  const texts = row.parts.map(stableTextOfPart).filter((text) => text && hasWords(text));
  const timeless = texts.filter((text) => !VOLATILE_TEXT.test(text));
  return [...new Set([row.title, ...(timeless.length ? timeless : texts)].filter(Boolean))];
}

function stableTextOfPart(part) {
  if (isText(part)) return normalizeText(part.replace(/~~|\(.*?\)/g, ' '));
  if (part.isContainer) return '';
  const { role, name, checked } = part.info;
  if (CHECKABLE_ROLES.has(role) && part.el.labels?.length) return name;
  const actsAsLink = role === 'link' || (part.isScripted && checked === undefined);
  // A link among similar ones, as in a menu or a row of tabs, names only itself.
  return actsAsLink && !(part.el.hasAttribute('class') && similarSibling(part.el)) ? name : '';
}

// Returns a row's first real text. If that is short, as a sender's name is, the first phrase is added to it.
function baseRowName(texts) {
  // A letter, and at least two more letters or digits.
  const first = texts.find((text) => /\p{L}.*[\p{L}\d].*[\p{L}\d]/u.test(text)) ?? texts[0];
  if (!first) return '';
  if (first.length >= MIN_DISTINCTIVE_CHARS) return first;
  const isPhrase = (text) => text.length >= MIN_TITLE_CHARS && /\p{L}{2} .*\p{L}{2}/u.test(text);
  const phrase = texts.find((text) => isPhrase(text) && !first.includes(text));
  return phrase ? `${first} / ${phrase}` : first;
}

// Sets `texts` and `name` on each row.
function nameRows(rows) {
  const rowsByName = new Map();
  for (const row of rows) {
    row.texts = stableTextsOf(row);
    row.name = truncateAtWord(baseRowName(row.texts), MAX_ROW_NAME_CHARS);
    if (row.name) appendTo(rowsByName, row.name, row);
  }
  for (const sameNamed of rowsByName.values()) {
    if (sameNamed.length > 1) disambiguateRows(sameNamed);
  }
}

// Extends the names of rows that share one, with the texts in which each differs from the others in its list.
function disambiguateRows(rows) {
  for (const row of rows) {
    let rivals = rows.slice(0, MAX_ITEMS).filter((other) => other !== row && parentOf(other.el) === parentOf(row.el));
    // Numbers, such as an order's, come first because they change less often than badges do.
    const numberTexts = row.texts.filter((text) => /\d{3}/.test(text));
    for (const text of [...numberTexts, ...row.texts]) {
      const remaining = rivals.filter((other) => other.texts.includes(text));
      if (remaining.length < rivals.length) row.name += ` / ${truncateAtWord(text, MAX_ROW_NAME_CHARS / 2)}`;
      rivals = remaining;
    }
  }
}

// Sets `info.row` on each control. In `rows`, inner rows come before the rows that contain them.
function assignRowNames(rows, controls, page) {
  const rowsWithControls = rows.filter((row) => row.parts.some(isControl));
  nameRows(rowsWithControls);
  for (const row of rowsWithControls) {
    if (row.name) assignRowName(row);
  }
  for (const dialog of page.dialogs.keys()) assignDialog(dialog, controls);
  // A hidden control belongs to the row of its opener.
  const controlByElement = indexByElement(controls);
  for (const control of controls) {
    if (!control.isShown) control.info.row ??= controlByElement.get(control.opener)?.info.row;
  }
}

function assignRowName(row) {
  const controls = row.parts.filter(isControl);
  for (const control of controls) {
    const { el, info } = control;
    if (control.isContainer && el === row.el && control.isScripted) info.name = row.name;
    if (row.isSection && !row.title) continue;
    const repeatsOwnName =
      !control.isContainer &&
      alphanumerics(row.texts[0]) === alphanumerics(info.name ?? '') &&
      (row.texts.length === 1 || isFieldTag(el));
    if (repeatsOwnName) continue;
    // The innermost row wins. But the name of a cell or chip is kept only if it is needed to tell the control from
    // another of the same name in the row around it.
    const replacesCellName =
      control.isNamedByCell &&
      !row.isCell &&
      !row.isSection &&
      !controls.some((other) => other !== control && other.info.name === info.name);
    if (info.row && !replacesCellName) continue;
    info.row = row.isSection ? truncateAtWord(row.title, MAX_ROW_NAME_CHARS) : row.name;
    control.isNamedByCell = row.isCell;
  }
}

// Puts the controls inside a dialog in the "dialog" region. Those that are in no row get its title as their row.
function assignDialog(dialog, controls) {
  const title = dialogTitleOf(dialog);
  for (const { el, info } of controls) {
    if (!isInside(el, dialog)) continue;
    info.region = 'dialog';
    if (title && !el.matches('[role=option],[role^=menuitem]')) info.row ??= truncateAtWord(title, MAX_ROW_NAME_CHARS);
  }
}
