// Reads a control's state.

const MOST_OPTIONS = 1000;
const MOST_HINT_WORDS = 14;
const MOST_ICON_WORDS = 4;
const TICKED = new Set(['checkbox', 'radio', 'switch', 'menuitemcheckbox', 'menuitemradio']);

// The control, and the wrappers that hold nothing else: sites put state classes on either.
function withWrappers(el) {
  const chain = [el];
  for (let up = el.parentElement; up && chain.length < 4 && up !== document.body; up = up.parentElement) {
    if (up.childElementCount > 8) break;
    const others = up.childElementCount === 1 ? [] : [...up.children].filter((child) => child !== chain.at(-1) && !/^(ul|ol)$/.test(child.localName));
    if (others.length > 3 || others.some((child) => child.localName === chain.at(-1).localName || child.matches(NATIVE) || child.querySelector(NATIVE))) break;
    chain.push(up);
    if (up.localName === 'li') break;
  }
  return chain;
}

const flag = (el, name) => ({ true: true, false: false })[attr(el, name)];
const inState = (el, kind) => isA(el, kind) && !classesOf(el).some((name) => /(^|[-_])(not|non|no)[-_]/.test(name));

const hasOnlyAddress = (el) => el.localName === 'a' && el.getAttributeNames().join() === 'href';

function isCurrent(el, chain) {
  if (chain.every((node) => !node.hasAttributes() || hasOnlyAddress(node))) return false;
  if (chain.some((node) => (attr(node, 'aria-current') || 'false') !== 'false' || flag(node, 'aria-selected'))) return true;
  if (flag(el, 'aria-pressed') || /^(active|on|checked)$/.test(attr(el, 'data-state'))) return true;
  if (FIELDS.has(el.localName)) return false;
  const leads = (node) => classesOf(node).some((name) => /^(selected|active|current)(?=[A-Z_-])/.test(name.replace(/^.*(--|__(?=[a-z]+[A-Z]))/, '')));
  return chain.some((node, depth) => (depth === 0 || !node.matches('ul,ol,[role=tabpanel]')) && inState(node, 'current')) || leads(el);
}

function sortOf(header) {
  const declared = attr(header, 'aria-sort');
  if (declared) return { ascending: 'asc', descending: 'desc' }[declared];
  const partsIn = (cell) => [cell, ...cell.querySelectorAll('*')].filter(rendered);
  const pointing = (cell) => partsIn(cell).some((node) => marked(node, 'ascending') || marked(node, 'descending'));
  const parts = partsIn(header), text = header.innerText;
  // Some tables keep a see-through arrow in every header. Only the one that is marked as active counts.
  if (pointing(header) && [...parentOf(header).children].filter(pointing).length > 2 && !parts.some((node) => inState(node, 'current'))) return undefined;
  const up = /[▲△▴↑⬆]/.test(text) || parts.some((node) => marked(node, 'ascending'));
  const down = /[▼▽▾↓⬇]/.test(text) || parts.some((node) => marked(node, 'descending'));
  return up === down ? undefined : orderUnder(header) || (up ? 'asc' : 'desc');
}

// Sites disagree on which way an arrow points, and on whether it shows the order or the next one. The rows do not.
function orderUnder(header) {
  const rows = [...(header.closest('table')?.rows || [])].filter((row) => row !== header.parentElement && !row.closest('thead,tfoot'));
  const texts = rows.slice(0, 50).map((row) => tidy(row.cells[header.cellIndex]?.textContent)).filter(Boolean);
  const numbers = texts.map((text) => Number(text.replace(/^\p{Sc}|,(?=\d{3})/gu, '')));
  const numeric = !numbers.some(Number.isNaN);
  const steps = new Set(texts.slice(1).map((text, at) => Math.sign(numeric ? numbers[at + 1] - numbers[at] : text.localeCompare(texts[at]))));
  if (!numeric && texts.some((text) => /^\P{L}/u.test(text) && !/^\d{4}-/.test(text))) return undefined;
  return steps.has(1) === steps.has(-1) ? undefined : steps.has(1) ? 'asc' : 'desc';
}
// A row of filters, above or below the table, takes its names from the first row of headers.
function titleCell(header) {
  const first = header.closest('table')?.tHead?.rows[0];
  const filters = first && first !== header.parentElement && header.querySelector('select,input') && first.cells.length === header.parentElement.cells?.length;
  return filters ? first.cells[header.cellIndex] : header;
}
const columnName = (header) => tidy((header.innerText || header.textContent).replace(/[▲△▴↑⬆▼▽▾↓⬇↕⇅\ufe0e\ufe0f]/g, ''), LONGEST_HEADING);

function hintOf(el, name) {
  if (name.length > 2 && !el.firstElementChild && hasOnlyAddress(el)) return '';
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

// What the markup calls a control that has no words. The classes round it, which its neighbours share, say nothing.
function iconOf(el, role) {
  const cell = FIELDS.has(el.localName) && el.closest('td'), column = cell && columnsOf(cell.parentElement)[cell.cellIndex];
  if (column) return column;
  const around = [parentOf(el), parentOf(el) && parentOf(parentOf(el))].filter(Boolean).flatMap(classesOf).flatMap(split);
  const inner = [...el.querySelectorAll('*')].slice(0, 4).flatMap((icon) => {
    const source = attr(icon, 'src') || attr(icon, 'href') || attr(icon, 'xlink:href') || '';
    return [attr(icon, 'data-icon'), ...classesOf(icon), source.startsWith('data:') ? '' : source.split(/[/#]/).at(-1)];
  });
  const telling = (texts, shared) => split(texts.filter(Boolean).join(' ').replace(/\S*[-_]module_+|\S+-\d\S*/g, ''))
    .filter((word) => word.length > 1 && word !== role && !/^\d/.test(word) && !KINDS.styling.has(word) && !KINDS.current.has(word) && !shared.includes(word));
  const said = telling([attr(el, 'data-tooltip') || attr(el, 'data-original-title') || attr(el, 'data-action'), attr(el, 'name')], []);
  const drawn = telling([...inner, attr(el, 'id'), ...classesOf(el)], around);
  const words = said.length ? said : drawn.length || TICKED.has(role) ? drawn : telling([attr(el, 'data-testid'), ...classesOf(el), ...around], []);
  return [...new Set(words)].slice(0, MOST_ICON_WORDS).join(' ');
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

// Many drop-downs keep their input empty, for searching, and show the choice beside it.
function chosenBeside(input) {
  for (let box = input.parentElement, depth = 0; box && depth < 2 && isSmall(box); box = box.parentElement, depth++) {
    const shown = [...box.children].filter((node) => !node.contains(input) && marked(node, 'selected_value') && rendered(node));
    if (shown.length) return shown.map((node) => tidy(node.innerText)).join(', ');
  }
  return '';
}

function heldBy(el, role) {
  if (el.localName === 'select') return [...el.selectedOptions].map((option) => tidy(option.label)).join(', ');
  if (el.type === 'file') return [...el.files].map((file) => file.name).join(', ');
  if (el.type === 'password') return '•'.repeat(el.value.length);
  if (el.localName === 'input' && role === 'combobox' && !el.value) return chosenBeside(el);
  if (FIELDS.has(el.localName)) return role === 'button' || TICKED.has(role) ? undefined : el.value;
  if (role === 'slider' || role === 'spinbutton') return attr(el, 'aria-valuenow') ?? attr(el, 'aria-valuetext') ?? undefined;
  if (role === 'textbox' || role === 'searchbox') return el.innerText.trim();
  return role === 'combobox' || attr(el, 'aria-haspopup') === 'listbox' ? wordsIn(el) : undefined;
}

// What the page has anywhere. One search of it spares thousands of controls a search of their ancestors.
const HEADER_CELLS = 'th:not([scope=row]),[role=columnheader],[aria-sort]';
const ANYTHING = { disabled: true, headers: true };
function presentIn(roots) {
  const has = (selector) => [document, ...roots].some((root) => root.querySelector(selector));
  return { disabled: has(':disabled,[aria-disabled=true]'), headers: has(HEADER_CELLS) };
}

function isDisabled(el, chain = withWrappers(el), present = ANYTHING) {
  if (present.disabled && (el.matches(':disabled') || el.closest('[aria-disabled=true]'))) return true;
  return !FIELDS.has(el.localName) && chain.slice(0, 2).some((node) => inState(node, 'disabled'));
}

const isReadonly = (el) => Boolean(el.readOnly || flag(el, 'aria-readonly'));
const formOf = (el) => (el.form instanceof HTMLFormElement ? el.form : el.closest('form'));

// The fields of core.page.Element that the control alone decides. What is false or empty is left out.
function describe({ el, role, region }, groups, present = ANYTHING) {
  const name = nameOf(el), chain = withWrappers(el);
  const out = { role, name, region: region || undefined, group: groupOf(el, groups) || undefined };
  out.hint = hintOf(el, name) || undefined;
  if (!hasWords(name) && role !== 'region') out.icon = iconOf(el, role);
  out.current = isCurrent(el, chain) || undefined;
  out.marks = classesOf(el).map(lastWord).find((word) => /^(in|un)/.test(word) && KINDS.current.has(word.slice(2)));
  out.disabled = isDisabled(el, chain, present) || undefined;
  out.expanded = el.localName === 'summary' ? Boolean(el.parentElement.open) : flag(el, 'aria-expanded');
  const header = present.headers && el.closest(HEADER_CELLS);
  if (header && !header.parentElement.querySelector(':scope > td a[href]')) Object.assign(out, { column: columnName(titleCell(header)), sorted: sortOf(header) });
  out.focused = el.matches(':focus') || undefined;
  const { href } = el;
  if (typeof href === 'string' && leadsAway(el)) out.href = href;
  if (role === 'link') return out;
  out.value = heldBy(el, role);
  out.checked = el.type === 'checkbox' || el.type === 'radio' ? el.checked : TICKED.has(role) ? Boolean(flag(el, 'aria-checked')) : flag(el, 'aria-pressed');
  // It often gives the form that the value must have.
  const example = out.value === '' && tidy(attr(el, 'placeholder'));
  if (example && example !== name && example.length <= LONGEST_HEADING) out.icon = example;
  // A drop-down that cannot be typed into can still be chosen from.
  out.readonly = (isReadonly(el) && role !== 'combobox') || undefined;
  out.required = el.required || flag(el, 'aria-required') || undefined;
  if (el.localName === 'input' || el.localName === 'button') out.input_type = el.type === 'submit' && !el.form ? 'button' : el.type;
  if (el.localName === 'textarea' || el.isContentEditable) out.input_type = 'textarea';
  if (role === 'combobox' && el.localName !== 'select' && !out.input_type) out.input_type = 'custom';
  if (role === 'combobox' || role === 'listbox' || el.hasAttribute('aria-haspopup')) out.options = optionsOf(el);
  out.minimum = attr(el, 'min') || attr(el, 'aria-valuemin') || undefined;
  out.maximum = attr(el, 'max') || attr(el, 'aria-valuemax') || undefined;
  return out;
}
