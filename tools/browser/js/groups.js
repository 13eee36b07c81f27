// Finds a control's group: the heading of its section, such as "Colour" for a checkbox named "Red". Shared with the
// recorder.

const SEMANTIC_HEADINGS = `${HEADINGS},legend,dt,summary,caption`;
// An element with more children than this is a block of content, unless its tag says that it is a heading.
const MAX_HEADING_CHILDREN = 4;
// "12 results sorted by price" describes a list, and labels nothing.
const RESULT_COUNT = /^\d[\d,.]*( \S+){3}/;

// Returns a heading's text without the count or close icon that often follows it in a filter panel.
// "Brand <span>(12)</span>" gives "Brand", but "Windows 11" keeps its number, which has no element of its own.
function cleanHeading(heading) {
  const text = visibleText(heading).replace(/\s+[^\p{L}\p{N}\s]$/u, '');
  const count = text.match(/\s+(\(?\d+\)?)$/);
  const isCountSeparate =
    count && [...heading.querySelectorAll('*')].some((part) => normalizeText(part.textContent) === count[1]);
  return trimLabel(isCountSeparate ? text.slice(0, count.index) : text);
}

// Returns the node's text if it is a heading for what follows it. Returns '' if it only ends the previous section,
// as <hr> does, and null if it does neither.
function headingTextOf(node) {
  if (node.nodeType === TEXT_NODE) {
    if (!/:\s*$/.test(node.data)) return null;
    const text = normalizeText(node.data);
    return text.length <= MAX_HEADING_CHARS ? trimLabel(text) : null;
  }
  if (node.nodeType !== ELEMENT_NODE || NON_TEXT_TAGS.has(node.localName)) return null;
  if (node.localName === 'hr') return '';
  // Links are by far the most common case, so they are ruled out before the slower tests.
  if ((node.localName === 'a' && isNavigatingLink(node)) || isLinkListEntry(node)) return null;
  if (node.matches('thead th,[role=columnheader]')) return null;

  const isSemantic = node.matches(SEMANTIC_HEADINGS);
  if (!isSemantic && (node.childElementCount > MAX_HEADING_CHILDREN || node.control || landmarkOf(node))) return null;
  const hasLink = [...node.querySelectorAll('a[href]')].some(
    (link) => isNavigatingLink(link) && (isSemantic || hasWords(link.textContent) || link.firstElementChild),
  );
  // The page's title and a result's linked title start a new section, but do not label its controls.
  if (node.localName === 'h1' || (isSemantic && hasLink)) return '';
  if (hasLink || node.querySelector('input,select,textarea,h1,th,[role=columnheader]')) return null;
  if (!isRendered(node) && isRendered(node.parentElement || node)) return null;

  const text = normalizeText(node.textContent);
  if (!hasLetters(text) || text.length > MAX_HEADING_CHARS || RESULT_COUNT.test(text)) return isSemantic ? '' : null;
  const heading = headingElementOf(node, text, isSemantic);
  return heading ? cleanHeading(heading) : null;
}

function isLinkListEntry(el) {
  if (el.localName !== 'li' || el.hasAttribute('role')) return false;
  const link = el.firstElementChild;
  return link?.localName === 'a' && isNavigatingLink(link) && hasWords(link.textContent);
}

// Returns the element or its descendant that is marked up as a heading, or null. `text` is the element's whole text.
function headingElementOf(el, text, isSemantic) {
  const inner = el.querySelector(HEADINGS);
  if (inner && normalizeText(inner.textContent).length >= text.length / 2) return inner;
  const bold = el.querySelector(':scope > strong,:scope > b');
  if (bold && !el.matches('button,[role]') && !hasWords(text.replace(normalizeText(bold.textContent), ''))) return bold;
  const isHeading =
    isSemantic ||
    text.endsWith(':') ||
    classEndsWith(el, 'heading') ||
    el.matches('label,strong,b,[aria-expanded]:not([aria-haspopup])');
  return isHeading ? el : null;
}

// Returns the label that a container declares with <legend> or ARIA, or ''.
function sectionLabelOf(el) {
  if (el.localName === 'fieldset') {
    const legend = el.querySelector(':scope > legend');
    if (legend) return trimLabel(visibleText(legend));
  }
  if (el.localName === 'main' || el.localName === 'body') return '';
  const label = elementsByIds(el, attr(el, 'aria-labelledby'))[0];
  return trimLabel(normalizeText(label ? visibleText(label) : attr(el, 'aria-label'), MAX_HEADING_CHARS));
}

// Returns the nearest heading before the element, or null. The search goes through earlier siblings and then up, and
// ends at any landmark but <nav>. Calls may share a `cache` for as long as the page does not change.
function groupOf(el, cache = new Map()) {
  const visited = [];
  let node = el;
  let group;
  while (true) {
    group = cache.get(node);
    if (group !== undefined) break;
    visited.push(node);
    const previous = node.previousSibling;
    if (previous) {
      node = previous;
      group = headingTextOf(node);
      if (group !== null) break;
    } else {
      node = parentOf(node);
      group = node ? sectionLabelOf(node) : '';
      if (group || !node || node.localName === 'body') break;
      const landmark = landmarkOf(node);
      if (landmark && landmark !== 'nav') break;
    }
  }
  for (const visitedNode of visited) cache.set(visitedNode, group);
  return group || null;
}
