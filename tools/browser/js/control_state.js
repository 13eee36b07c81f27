// Reads a control's state: its value and options, and whether it is current, checked or disabled.

const MAX_OPTIONS = 1000;
// Limits on what counts as a wrapper of a single control.
const MAX_WRAPPERS = 3;
const MAX_WRAPPER_CHILDREN = 8;
const MAX_WRAPPER_DECORATIONS = 3;
const MAX_SELECTION_DEPTH = 2; // how many ancestors of a combobox's input are searched for its selection
const ALL_FEATURES = { hasDisabled: true, hasHeaders: true };

// Returns the value of an ARIA attribute as true, false or undefined.
const booleanAttr = (el, name) => ({ true: true, false: false })[attr(el, name)];
// "not-selected", "is-non-active"
const isNegatedClass = (name) => /(^|[-_])(not|non|no)[-_]/.test(name);
const hasStateClass = (el, kind) => classEndsWith(el, kind) && !classesOf(el).some(isNegatedClass);
const isSubmitButton = (el) => el.type === 'submit' && Boolean(el.form);
const isReadonly = (el) => Boolean(el.readOnly || booleanAttr(el, 'aria-readonly'));
const formOf = (el) => (el.form instanceof HTMLFormElement ? el.form : el.closest('form'));

// Returns which features occur anywhere on the page. One search spares thousands of controls a search of their
// ancestors.
function detectPageFeatures(shadowRoots) {
  const has = (selector) => [document, ...shadowRoots].some((root) => root.querySelector(selector));
  return { hasDisabled: has(':disabled,[aria-disabled=true]'), hasHeaders: has(HEADER_CELLS) };
}

// Returns the control, followed by the ancestors that wrap no other control. Sites put state classes on any of them.
function withWrappers(el) {
  const chain = [el];
  let parent = el.parentElement;
  while (parent && chain.length <= MAX_WRAPPERS && parent !== document.body && wrapsOnly(parent, chain.at(-1))) {
    chain.push(parent);
    if (parent.localName === 'li') break;
    parent = parent.parentElement;
  }
  return chain;
}

// Returns whether `parent` holds nothing but `child`, some decoration and perhaps a submenu.
function wrapsOnly(parent, child) {
  if (parent.childElementCount === 1) return true;
  if (parent.childElementCount > MAX_WRAPPER_CHILDREN) return false;
  const others = [...parent.children].filter((other) => other !== child && !/^(ul|ol)$/.test(other.localName));
  if (others.length > MAX_WRAPPER_DECORATIONS) return false;
  return !others.some((other) => other.localName === child.localName || hasNativeControl(other));
}

const hasNativeControl = (el) => el.matches(NATIVE_CONTROLS) || Boolean(el.querySelector(NATIVE_CONTROLS));

// Returns whether the control is marked as the current tab, page or choice. `chain` comes from `withWrappers`.
function isCurrent(el, chain) {
  if (chain.every((node) => !node.hasAttributes() || hasOnlyHref(node))) return false;
  const isAriaCurrent = (node) =>
    (attr(node, 'aria-current') || 'false') !== 'false' || booleanAttr(node, 'aria-selected');
  if (chain.some(isAriaCurrent)) return true;
  if (booleanAttr(el, 'aria-pressed') || /^(active|on|checked)$/.test(attr(el, 'data-state'))) return true;
  if (isFieldTag(el)) return false;
  // An active list or tab panel is open, which says nothing about a control in it.
  const hasCurrentClass = (node) =>
    (node === el || !node.matches('ul,ol,[role=tabpanel]')) && hasStateClass(node, 'current');
  return chain.some(hasCurrentClass) || classesOf(el).some(startsWithCurrentWord);
}

// "selectedTab", "active-link", "nav--current_page", "Tabs__activeTab"
function startsWithCurrentWord(className) {
  return /^(selected|active|current)(?=[A-Z_-])/.test(className.replace(/^.*(--|__(?=[a-z]+[A-Z]))/, ''));
}

// "inactive", "unselected"
const isNegatedState = (word) => /^(in|un)/.test(word) && CLASS_WORDS.current.has(word.slice(2));

function isDisabled(el, chain = withWrappers(el), features = ALL_FEATURES) {
  if (features.hasDisabled && (el.matches(':disabled') || el.closest('[aria-disabled=true]'))) return true;
  // Only the control and its nearest wrapper count.
  return !isFieldTag(el) && chain.slice(0, 2).some((node) => hasStateClass(node, 'disabled'));
}

// Returns the options of a <select>, of an input's <datalist>, or of the ARIA listbox that the control refers to.
function optionsOf(el) {
  if (el.localName === 'select' || el.list) {
    return [...(el.list || el).options].slice(0, MAX_OPTIONS).map((option) => ({
      label: normalizeText(option.label || option.value),
      value: option.value,
      selected: option.selected,
      disabled: option.matches(':disabled'),
    }));
  }
  const lists = elementsByIds(el, attr(el, 'aria-controls') || attr(el, 'aria-owns'));
  const options = lists.flatMap((list) => [...list.querySelectorAll('[role=option]')]);
  return options.slice(0, MAX_OPTIONS).map((option) => ({
    label: nameOf(option),
    value: attr(option, 'data-value') || '',
    selected: Boolean(booleanAttr(option, 'aria-selected')),
    disabled: isDisabled(option),
  }));
}

// Returns the selection that a combobox shows beside its input. Many keep the input itself empty, for searching.
function adjacentSelection(input) {
  const isSelection = (el) => !el.contains(input) && hasClassWord(el, 'selected_value') && isRendered(el);
  let wrapper = input.parentElement;
  for (let depth = 0; wrapper && depth < MAX_SELECTION_DEPTH && isShort(wrapper); depth++) {
    const selections = [...wrapper.children].filter(isSelection);
    if (selections.length) return selections.map((el) => normalizeText(el.innerText)).join(', ');
    wrapper = wrapper.parentElement;
  }
  return '';
}

// Returns the control's value as the user sees it, or undefined if this kind of control has none.
function displayedValueOf(el, role) {
  if (el.localName === 'select') return selectedLabels(el);
  if (el.type === 'file') return [...el.files].map((file) => file.name).join(', ');
  if (el.type === 'password') return '•'.repeat(el.value.length);
  if (el.localName === 'input' && role === 'combobox' && !el.value) return adjacentSelection(el);
  if (isFieldTag(el)) return role === 'button' || CHECKABLE_ROLES.has(role) ? undefined : el.value;
  if (role === 'slider' || role === 'spinbutton') {
    return attr(el, 'aria-valuenow') ?? attr(el, 'aria-valuetext') ?? undefined;
  }
  if (role === 'textbox' || role === 'searchbox') return el.innerText.trim();
  return role === 'combobox' || attr(el, 'aria-haspopup') === 'listbox' ? visibleText(el) : undefined;
}

function checkedStateOf(el, role) {
  if (isCheckboxOrRadio(el)) return el.checked;
  return CHECKABLE_ROLES.has(role) ? Boolean(booleanAttr(el, 'aria-checked')) : booleanAttr(el, 'aria-pressed');
}

function inputTypeOf(el, role) {
  if (el.localName === 'textarea' || el.isContentEditable) return 'textarea';
  if (el.localName === 'input' || el.localName === 'button') {
    return el.type === 'submit' && !el.form ? 'button' : el.type;
  }
  return role === 'combobox' && el.localName !== 'select' ? 'custom' : undefined;
}

// Returns the fields of core.page.Element that depend on this control alone. Fields at their defaults are undefined,
// which keeps them out of the JSON.
function readControlState({ el, role, region }, groupCache, features = ALL_FEATURES) {
  const name = nameOf(el);
  const chain = withWrappers(el);
  const info = { role, name, region: region || undefined, group: groupOf(el, groupCache) || undefined };
  info.hint = hintOf(el, name) || undefined;
  if (!hasWords(name) && role !== 'region') info.icon = iconOf(el, role);
  info.current = isCurrent(el, chain) || undefined;
  info.marks = classesOf(el).map(lastWord).find(isNegatedState);
  info.disabled = isDisabled(el, chain, features) || undefined;
  info.expanded = el.localName === 'summary' ? Boolean(el.parentElement.open) : booleanAttr(el, 'aria-expanded');
  const header = features.hasHeaders && el.closest(HEADER_CELLS);
  // A <th> beside data cells with links heads its row, not a column.
  if (header && !header.parentElement.querySelector(':scope > td a[href]')) {
    info.column = columnName(namingHeaderOf(header));
    info.sorted = sortDirectionOf(header);
  }
  info.focused = el.matches(':focus') || undefined;
  const href = el.href;
  // The `href` of an SVG link is an object.
  if (typeof href === 'string' && isNavigatingLink(el)) info.href = href;
  if (role !== 'link') addInputState(info, el, role);
  return info;
}

function addInputState(info, el, role) {
  info.value = displayedValueOf(el, role);
  info.checked = checkedStateOf(el, role);
  // An empty field's placeholder often shows the format that the value must have.
  const placeholder = info.value === '' && normalizeText(attr(el, 'placeholder'));
  if (placeholder && placeholder !== info.name && placeholder.length <= MAX_HEADING_CHARS) info.icon = placeholder;
  // A combobox that cannot be typed into can still be chosen from.
  info.readonly = (isReadonly(el) && role !== 'combobox') || undefined;
  info.required = el.required || booleanAttr(el, 'aria-required') || undefined;
  info.input_type = inputTypeOf(el, role);
  if (role === 'combobox' || role === 'listbox' || el.hasAttribute('aria-haspopup')) info.options = optionsOf(el);
  info.minimum = attr(el, 'min') || attr(el, 'aria-valuemin') || undefined;
  info.maximum = attr(el, 'max') || attr(el, 'aria-valuemax') || undefined;
}
