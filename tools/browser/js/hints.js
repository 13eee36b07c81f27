// Collects words from a control's markup, such as its id, classes and icons, which suggest what it does.

const MAX_HINT_WORDS = 14;
const MAX_ICON_WORDS = 4;
const MAX_ICON_ELEMENTS = 4;
const MIN_USEFUL_NAME_CHARS = 3;
const HINT_ATTRIBUTES = ['name', 'id', 'title', 'placeholder', 'data-testid', 'data-action', 'rel'];
// CSS modules put the path of the source file before a class, as in "src-Cart-module__remove".
const MODULE_PREFIX = /\S*[-_]module_+/g;
// The same, or a whole class with a number, such as "col-6".
const MODULE_PREFIX_OR_NUMBERED_CLASS = /\S*[-_]module_+|\S+-\d\S*/g;

const hasOnlyHref = (el) => el.localName === 'a' && el.getAttributeNames().join() === 'href';
const isMeaningfulWord = (word) => !CLASS_WORDS.styling.has(word) && !/^\d/.test(word);
const joinUnique = (words, maxWords) => [...new Set(words)].slice(0, maxWords).join(' ');

// "/img/trash.svg" -> "trash.svg", and "sprite.svg#cart" -> "cart"
function iconFileName(icon) {
  const source = attr(icon, 'src') || attr(icon, 'href') || attr(icon, 'xlink:href') || '';
  return source.startsWith('data:') ? '' : source.split(/[/#]/).at(-1);
}

// Returns the path that a submit button sends its form to.
function submitPathOf(button) {
  const url = attr(button, 'formaction') || attr(button.form, 'action') || '';
  return url.split('?')[0].replace(/^\w+:\/\/[^/]+/, '');
}

// Returns the words in a control's markup: <button id="addToCart" class="btn"> gives "add to cart". If the control has
// almost no name, more of its surroundings are searched.
function hintOf(el, name) {
  const isUnnamed = name.length < MIN_USEFUL_NAME_CHARS;
  if (!isUnnamed && !el.firstElementChild && hasOnlyHref(el)) return '';
  const sources = HINT_ATTRIBUTES.map((attribute) => attr(el, attribute));
  if (!/^(on|off)$/.test(attr(el, 'autocomplete'))) sources.push(attr(el, 'autocomplete'));
  if (isCheckboxOrRadio(el)) sources.push(attr(el, 'value'));
  if (isUnnamed && isSubmitButton(el)) sources.push(submitPathOf(el));
  if (el.firstElementChild) {
    for (const icon of [...el.querySelectorAll(isUnnamed ? '*' : 'i,svg')].slice(0, MAX_ICON_ELEMENTS)) {
      sources.push(attr(icon, 'data-icon'), attr(icon, 'data-testid'), ...classesOf(icon), iconFileName(icon));
    }
  }
  sources.push(...classesOf(el));
  if (isUnnamed && el.parentElement) sources.push(...classesOf(el.parentElement));
  const words = splitIdentifier(sources.filter(Boolean).join(' ').replace(MODULE_PREFIX, ''));
  // "q" is the usual name of a search box.
  const hints = words.filter((word) => (word.length > 1 || word === 'q') && isMeaningfulWord(word));
  return joinUnique(hints, MAX_HINT_WORDS);
}

// Returns a few words that can stand in for the name of a control that has none, such as "trash" for a button with
// that icon. A field in a table takes the name of its column.
function iconOf(el, role) {
  const cell = isFieldTag(el) && el.closest('td');
  const column = cell && columnsOf(cell.parentElement)[cell.cellIndex];
  if (column) return column;

  const tooltip = attr(el, 'data-tooltip') || attr(el, 'data-original-title') || attr(el, 'data-action');
  let words = iconWordsIn([tooltip, attr(el, 'name')], role);
  if (words.length) return joinUnique(words, MAX_ICON_WORDS);

  // Neighbouring controls share the words in their ancestors' classes, so those are only a last resort.
  const parent = parentOf(el);
  const ancestors = [parent, parent && parentOf(parent)].filter(Boolean);
  const ancestorWords = ancestors.flatMap(classesOf).flatMap(splitIdentifier);
  const icons = [...el.querySelectorAll('*')].slice(0, MAX_ICON_ELEMENTS);
  const iconSources = icons.flatMap((icon) => [attr(icon, 'data-icon'), ...classesOf(icon), iconFileName(icon)]);
  words = iconWordsIn([...iconSources, attr(el, 'id'), ...classesOf(el)], role);
  words = words.filter((word) => !ancestorWords.includes(word));
  if (!words.length && !CHECKABLE_ROLES.has(role)) {
    words = iconWordsIn([attr(el, 'data-testid'), ...classesOf(el), ...ancestorWords], role);
  }
  return joinUnique(words, MAX_ICON_WORDS);
}

// Splits attribute values into words, and drops those that only give the control's role, style or state.
function iconWordsIn(sources, role) {
  const words = splitIdentifier(sources.filter(Boolean).join(' ').replace(MODULE_PREFIX_OR_NUMBERED_CLASS, ''));
  return words.filter(
    (word) => word.length > 1 && word !== role && isMeaningfulWord(word) && !CLASS_WORDS.current.has(word),
  );
}
