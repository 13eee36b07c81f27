// Works out a control's role and name. Follows ARIA, with fallbacks for unlabelled markup. Shared with the recorder.

const CONTROL_ROLES = new Set([
  'button', 'link', 'checkbox', 'radio', 'switch', 'tab', 'menuitem', 'menuitemcheckbox', 'menuitemradio', 'option',
  'combobox', 'textbox', 'searchbox', 'slider', 'spinbutton', 'treeitem',
]);
const CHECKABLE_ROLES = new Set(['checkbox', 'radio', 'switch', 'menuitemcheckbox', 'menuitemradio']);
const VALUE_ROLES = /^(combobox|textbox|searchbox|slider|spinbutton)$/;
const ROLE_BY_INPUT_TYPE = {
  button: 'button', submit: 'button', reset: 'button', image: 'button', file: 'button', checkbox: 'checkbox',
  radio: 'radio', range: 'slider', number: 'spinbutton', search: 'searchbox', hidden: null,
};
const LANDMARK_BY_ROLE_OR_TAG = new Map(Object.entries({
  nav: 'nav', navigation: 'nav', header: 'header', banner: 'header', footer: 'footer', contentinfo: 'footer',
  aside: 'aside', complementary: 'aside', main: 'main', dialog: 'dialog', alertdialog: 'dialog', search: 'search',
}));
// Enough to fill a name after its whitespace has been collapsed.
const MAX_RAW_TEXT_CHARS = 4 * MAX_NAME_CHARS;
// How many levels are searched for the text beside a field, counting the field's own.
const MAX_LABEL_DEPTH = 3;

// Returns the element's ARIA role if the markup makes it a control, or else null.
function roleOf(el) {
  const declared = (attr(el, 'role') || '').split(' ')[0];
  if (CONTROL_ROLES.has(declared)) return declared;
  switch (el.localName) {
    case 'a':
    case 'area':
      return el.hasAttribute('href') ? 'link' : null;
    case 'button':
    case 'summary':
      return 'button';
    case 'select':
      return el.multiple || el.size > 1 ? 'listbox' : 'combobox';
    case 'textarea':
      return 'textbox';
    case 'input':
      return roleOfInput(el);
  }
  if (el.hasAttribute('aria-sort')) {
    // If a sortable header contains a labelled link or button, that is the control.
    const innerControls = [...el.querySelectorAll('a[href],button,[role=button]')];
    return innerControls.some((inner) => hasWords(inner.textContent)) ? null : 'columnheader';
  }
  return el.hasAttribute('contenteditable') && el.isContentEditable ? 'textbox' : null;
}

function roleOfInput(input) {
  const isHiddenFromUser = attr(input, 'aria-hidden') === 'true' && input.tabIndex < 0 && input.type === 'text';
  if (isHiddenFromUser) return null;
  if (input.type in ROLE_BY_INPUT_TYPE) return ROLE_BY_INPUT_TYPE[input.type];
  return input.list ? 'combobox' : 'textbox';
}

// Returns the kind of page region that the element starts, or null. An article's own header or footer is not one.
function landmarkOf(el) {
  if (attr(el, 'aria-modal') === 'true') return 'dialog';
  const landmark = LANDMARK_BY_ROLE_OR_TAG.get(attr(el, 'role')) || LANDMARK_BY_ROLE_OR_TAG.get(el.localName);
  if (landmark === 'header' || landmark === 'footer') {
    if (el.parentElement?.closest('article,section,aside,main,li,dialog,[role=dialog]')) return null;
  }
  return landmark || null;
}

// Returns the control that an event on this node is meant for, or null. If no ancestor has a role, that is the
// nearest one that has a click handler or turns the cursor into a pointer.
function controlAt(node) {
  let clickable = null;
  const start = node.nodeType === ELEMENT_NODE ? node : parentOf(node);
  for (let el = start; el && el.localName !== 'body'; el = parentOf(el)) {
    if (roleOf(el)) return el;
    if (el.localName === 'label' && el.control) return el.control;
    if (!clickable && (startsPointerCursor(el) || el.onclick)) clickable = el;
  }
  return clickable;
}

function startsPointerCursor(el) {
  const parent = parentOf(el);
  return getComputedStyle(el).cursor === 'pointer' && (!parent || getComputedStyle(parent).cursor !== 'pointer');
}

// Returns the text that an element shows, including the labels of its images. For a hidden element, such as an entry
// of a closed menu, returns the text that it would show. To read a <label>, pass its field as `skippedField`.
function visibleText(root, skippedField) {
  if (!root.firstElementChild && !root.shadowRoot) return normalizeText(root.textContent);
  const isRootRendered = isRendered(root);
  let text = '';

  function readChildren(parent) {
    const isSlot = parent.localName === 'slot';
    for (const node of isSlot ? parent.assignedNodes({ flatten: true }) : (parent.shadowRoot || parent).childNodes) {
      if (text.length > MAX_RAW_TEXT_CHARS) return;
      if (node.nodeType === TEXT_NODE) text += node.data.replace(/\s+/g, ' ');
      else if (node.nodeType === ELEMENT_NODE) readElement(node);
    }
  }

  function readElement(el) {
    if (el === skippedField || NON_TEXT_TAGS.has(el.localName) || attr(el, 'aria-hidden') === 'true') return;
    // A label that wraps its field also wraps the field's suggestions.
    if (skippedField && attr(el, 'role') === 'listbox') return;
    const style = getComputedStyle(el);
    if (style.display === 'none' || (isRootRendered && style.visibility === 'hidden')) return;
    const label = attr(el, 'aria-label') || attr(el, 'alt');
    const isSetApart = label || style.display !== 'inline' || el.localName === 'br' || style.marginLeft !== '0px';
    if (isSetApart) text += ' ';
    if (label) text += label;
    else if (el.localName === 'svg') text += ` ${el.querySelector('title')?.textContent || ''} `;
    else readChildren(el);
    if (isSetApart) text += ' ';
  }

  readChildren(root);
  return normalizeText(text);
}

// Returns the text beside an unlabelled field: after a checkbox or radio button, and before any other field.
// Returns '' if another field or a section's heading comes first.
function adjacentLabel(field) {
  const siblingOf = isCheckboxOrRadio(field) ? (node) => node.nextSibling : (node) => node.previousSibling;
  for (let start = field, depth = 0; start && depth < MAX_LABEL_DEPTH; start = start.parentElement, depth++) {
    for (let node = siblingOf(start); node; node = siblingOf(node)) {
      let text = '';
      if (node.nodeType === TEXT_NODE) {
        text = normalizeText(node.data);
      } else if (node.nodeType === ELEMENT_NODE) {
        if (node.type === 'hidden' || !isRendered(node)) continue;
        if (node.matches('input,select,textarea,button')) return '';
        if (node.querySelector('input,select,textarea,[role=combobox]')) return '';
        if (depth > 1 && headingTextOf(node) && !node.matches('label')) return '';
        text = visibleText(node);
      }
      if (hasWords(text)) return text.length <= MAX_HEADING_CHARS ? text : '';
    }
  }
  return '';
}

// Returns the control's accessible name, or '' if it has none.
function nameOf(el) {
  const referencedTexts = elementsByIds(el, attr(el, 'aria-labelledby')).map((label) => visibleText(label));
  const ariaName = normalizeText(referencedTexts.join(' ')) || normalizeText(attr(el, 'aria-label'));
  if (ariaName) return trimLabel(ariaName) || ariaName;
  if (el.localName === 'input' && /^(submit|button|reset|image)$/.test(el.type)) {
    return normalizeText(attr(el, 'alt') || el.value || el.title || (el.type === 'button' ? '' : el.type));
  }
  const takesValue = isFieldTag(el) || el.isContentEditable || VALUE_ROLES.test(attr(el, 'role'));
  return takesValue ? trimLabel(nameOfField(el)) : nameFromContent(el);
}

function nameOfField(el) {
  const labelTexts = [...(el.labels || [])].map((label) => visibleText(label, el) || label.title);
  const labelText = normalizeText(labelTexts.join(' '));
  if (labelText) return labelText;
  const placeholder =
    attr(el, 'placeholder') || attr(el, 'aria-placeholder') || attr(el, 'data-placeholder') || attr(el, 'title') || '';
  const placeholderText = normalizeText(placeholder);
  // A placeholder without letters, such as "0", is an example value, so the text beside the field is a better name.
  if (placeholderText && hasLetters(placeholder)) return placeholderText;
  const name = adjacentLabel(el) || placeholderText;
  if (name) return name;
  // The content of an editable element is its value, not its name.
  return isFieldTag(el) || el.isContentEditable ? '' : visibleText(el);
}

function nameFromContent(el) {
  // A header's sort icon often has a label that repeats the header and changes with each click. `innerText` omits it.
  const text = (el.localName === 'th' && normalizeText(el.innerText)) || visibleText(el);
  if (hasWords(text)) return text;
  const tooltip = attr(el, 'title') || attr(el, 'alt') || el.querySelector('[title]')?.getAttribute('title');
  const name = normalizeText(tooltip) || text;
  if (name) return name;
  const labelText = el.labels?.length ? trimLabel(visibleText(el.labels[0], el)) : '';
  return labelText || normalizeText(el.textContent);
}
