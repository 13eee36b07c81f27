// Prepares a field for typing: selects all of its text or one passage, so that the typed text replaces it.

function deepActiveElement() {
  let el = document.activeElement;
  while (el && shadowOf(el)?.activeElement) el = shadowOf(el).activeElement;
  return el;
}

function takesText(el) {
  if (!el) return false;
  if (el.isContentEditable) return true;
  return /^(textbox|searchbox|spinbutton|combobox)$/.test(roleOf(el)) && /^(input|textarea)$/.test(el.localName);
}

// Renders a field's text as dots, which keeps a secret out of screenshots.
function maskText(el) {
  if (el) el.style.webkitTextSecurity = 'disc';
}

const conceal = (number) => maskText(nodeAt(number));

// Focuses a field and selects all its text. If the control takes no text itself, the focused field is used, because
// clicking the control may have opened a pop-up with a field.
function selectAll(number, isSecret) {
  const el = nodeAt(number);
  const focused = deepActiveElement();
  const field = takesText(el) && isRendered(el) ? el : focused;
  if (!takesText(field)) return el ? refuse('readonly', 'the control does not take text') : STALE;
  if (focused !== field) field.focus();
  if (!field.contains(deepActiveElement())) return refuse('covered', 'the field does not take the focus');
  if (isSecret) maskText(field);
  if (field.select) field.select();
  else getSelection().selectAllChildren(field);
  return { empty: !(field.value ?? field.innerText).length };
}

// Returns each [start, end] at which the passage occurs in the text. The passage may have been copied from an outline,
// so if there is no exact match, whitespace is ignored, and then also a "> " at the start of its lines.
function findPassage(passage, text) {
  const escapeRegExp = (literal) => literal.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  const withAnySpacing = (literal) => literal.trim().split(/\s+/).map(escapeRegExp).join('\\s*');
  const patterns = [escapeRegExp(passage), withAnySpacing(passage), withAnySpacing(passage.replace(/^> ?/gm, ''))];
  for (const pattern of patterns.filter(Boolean)) {
    const matches = [...text.matchAll(new RegExp(pattern, 'g'))];
    if (matches.length) return matches.map((match) => [match.index, match.index + match[0].length]);
  }
  return [];
}

function textNodesIn(el) {
  const walker = document.createTreeWalker(el, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes;
}

// Converts an offset in the nodes' joined text to [node, offset]. On the boundary between two nodes, the end of a
// range belongs to the earlier one, and its start to the later one.
function toDomPosition(textNodes, offset, { isEnd }) {
  let remaining = offset;
  for (const node of textNodes) {
    if (remaining < node.length || (isEnd && remaining === node.length)) return [node, remaining];
    remaining -= node.length;
  }
  return [undefined, remaining];
}

// Selects the one occurrence of a passage in a field, or puts the caret at the end if the passage is null. Some inputs,
// such as type=email, have no selection API. For those it returns {before, after}, the text around the passage.
async function selectPassage(number, passage) {
  const el = nodeAt(number);
  if (!el) return STALE;
  const textNodes = el.isContentEditable ? textNodesIn(el) : null;
  const text = textNodes ? textNodes.map((node) => node.data).join('') : el.value;
  const spans = passage === null ? [[text.length, text.length]] : findPassage(passage, text);
  const quoted = `"${normalizeText(passage, MAX_QUOTED_CHARS)}"`;
  if (!spans.length) return refuse('no_such_option', `the field does not hold ${quoted}`);
  if (spans.length > 1) {
    return refuse('no_such_option', `the field holds ${quoted} ${spans.length} times; give more of the words round it`);
  }
  const [[start, end]] = spans;
  el.focus();
  if (!textNodes) {
    if (el.selectionStart === null) return { before: text.slice(0, start), after: text.slice(end) };
    el.setSelectionRange(start, end);
    return {};
  }
  if (passage === null) {
    getSelection().selectAllChildren(el);
    getSelection().collapseToEnd();
  } else {
    const startPosition = toDomPosition(textNodes, start, { isEnd: false });
    const endPosition = toDomPosition(textNodes, end, { isEnd: true });
    getSelection().setBaseAndExtent(...startPosition, ...endPosition);
  }
  // A rich text editor keeps its own selection, and learns of this one from an event.
  await waitForPaint();
  return {};
}
