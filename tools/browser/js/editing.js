// Selects a passage of a field, so that typed text replaces only that.

// Where `passage` stands in `text`: exactly or else, as it may have been copied from an outline, however it is spaced.
function spansOf(passage, text) {
  const escaped = (part) => part.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  const loose = (part) => part.trim().split(/\s+/).map(escaped).join('\\s*');
  for (const pattern of [escaped(passage), loose(passage), loose(passage.replace(/^> ?/gm, ''))].filter(Boolean)) {
    const found = [...text.matchAll(new RegExp(pattern, 'g'))];
    if (found.length) return found.map((match) => [match.index, match.index + match[0].length]);
  }
  return [];
}

function textNodesIn(el) {
  const walker = document.createTreeWalker(el, NodeFilter.SHOW_TEXT), nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes;
}

// A null passage puts the caret at the end. A field that has no selection, such as an email, gives the text round it.
async function selectPassage(number, passage) {
  const el = nodeAt(number);
  if (!el) return STALE;
  const nodes = el.isContentEditable ? textNodesIn(el) : null, text = nodes ? nodes.map((node) => node.data).join('') : el.value;
  const spans = passage === null ? [[text.length, text.length]] : spansOf(passage, text);
  if (!spans.length) return refuse('no_such_option', `the field does not hold "${tidy(passage, 80)}"`);
  if (spans.length > 1) return refuse('no_such_option', `the field holds "${tidy(passage, 80)}" ${spans.length} times; give more of the words round it`);
  const [[start, end]] = spans;
  el.focus();
  if (!nodes && el.selectionStart === null) return { before: text.slice(0, start), after: text.slice(end) };
  if (!nodes) el.setSelectionRange(start, end);
  else if (passage === null) {
    getSelection().selectAllChildren(el);
    getSelection().collapseToEnd();
  } else {
    const point = (offset, isEnd) => {
      const node = nodes.find(({ length }) => (isEnd ? offset <= length : offset < length) || ((offset -= length), false));
      return [node, offset];
    };
    getSelection().setBaseAndExtent(...point(start, false), ...point(end, true));
  }
  // A rich editor keeps a selection of its own, and learns of ours by an event.
  if (nodes) await painted();
  return {};
}
