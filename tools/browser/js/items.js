// Finds and reads the page's items: the entries of its main list, such as search results, products or table rows.
// Similar siblings form candidate lists, item_scoring.js weighs them, and the heaviest one wins.

const MAX_ITEMS = 200;
const MAX_ITEM_TEXT_CHARS = 500;
const MAX_RANKED_LISTS = 12;
const MIN_LIST_WEIGHT = 0.1;
const MIN_ROW_LINK_CHARS = 4; // a shorter link in a table row is an id or a badge, not its title
const TITLE_LINK_MARGIN = 1.5; // a later link is the title only if it is this many times longer
const NON_ITEM_TAGS = new Set([
  'td', 'th', 'option', 'br', 'hr', 'img', 'svg', 'input', 'label', 'span', 'i', 'b', 'dt', 'form', 'cellset', 'thead',
  'nav', 'aside', 'main', 'header', 'footer',
]);

const selfAndDescendants = (item) => [item, ...(shadowOf(item) || item).querySelectorAll('*')];
const textLengthOf = (el) => normalizeText(el.textContent).length;
const countLetters = (elements) => elements.reduce((sum, el) => sum + el.textContent.replace(/\P{L}/gu, '').length, 0);
const hasRealWord = (text) => /\p{L}{2}/u.test(text);
const eitherContains = (first, second) => first.contains(second) || second.contains(first);

// Returns the items of the page's main list, or [] if it has none.
function findItems(allElements, page) {
  const ranked = candidateLists(allElements)
    .map((members) => scoreList(members, page))
    .filter(Boolean)
    .sort((a, b) => b.weight - a.weight)
    .slice(0, MAX_RANKED_LISTS);
  const best = ranked.find((list) => !ranked.some((other) => other !== list && yieldsToInnerList(list, other)));
  if (!best || best.weight < MIN_LIST_WEIGHT) return [];

  // In a list of three or more, a member with a link is kept even if it does not look like an item by itself.
  const isLinkedMember = (el) => best.members.length > 2 && el.querySelector('a[href]') && !el.querySelector('th');
  const members = best.members.slice(0, MAX_ITEMS).filter((el) => itemScore(el, page) > 0 || isLinkedMember(el));
  // A grid that recycles its rows positions them by style, so their DOM order means nothing.
  if (members.every((el) => el.matches('[role=row]:not(tr)'))) members.sort((a, b) => boxOf(a).top - boxOf(b).top);
  const columns = members.length ? columnsOf(members[0]) : [];
  return members.map((el) => readItem(el, columns, page)).filter((item) => item.title);
}

// Returns whether `outer` is only a list of sections, one of which holds `inner`, a list of comparable weight.
function yieldsToInnerList(outer, inner) {
  if (inner.members.length <= 1 || inner.weight <= outer.weight / 2) return false;
  const [first] = inner.members;
  return outer.members.some((member) => member !== first && isInside(first, member));
}

// Returns a key that members of one list share: the tag and the first class, without digits. List entries and table
// rows match by tag alone, as their classes often alternate.
function memberKeyOf(el) {
  const className = el.matches('li,tr,[role=row]') ? '' : (classesOf(el)[0] || '').replace(/\d+/g, '');
  return `${el.localName}.${className}`;
}

// Groups the elements into arrays of similar siblings. A grid that is cut into rows forms one array.
function candidateLists(allElements) {
  const listsByContainer = new Map();
  for (const el of allElements) {
    const parent = parentOf(el);
    if (NON_ITEM_TAGS.has(el.localName) || !parent) continue;
    const key = memberKeyOf(el);
    const isInGrid = isGridRow(parent, key) && classesOf(el).length > 0;
    const container = isInGrid ? parentOf(parent) : parent;
    if (!listsByContainer.has(container)) listsByContainer.set(container, new Map());
    appendTo(listsByContainer.get(container), isInGrid ? `>${key}` : key, el);
  }
  return [...listsByContainer.values()].flatMap((lists) => [...lists.values()]);
}

// Returns whether the element is a row of uniform cells, beside a row of the same class whose cells have this key.
function isGridRow(el, cellKey) {
  if (el.localName !== 'div') return false;
  const className = attr(el, 'class');
  if (!className || !el.firstElementChild) return false;
  const isSimilarRow = (row) =>
    row && attr(row, 'class') === className && row.firstElementChild && memberKeyOf(row.firstElementChild) === cellKey;
  if (!isSimilarRow(el.previousElementSibling) && !isSimilarRow(el.nextElementSibling)) return false;
  return memberKeyOf(el.firstElementChild) === memberKeyOf(el.lastElementChild);
}

function itemTextOf(item) {
  if (attr(item, 'role') === 'row') return cellsOf(item).map((cell) => cell.innerText).join('\t');
  return shadowOf(item) ? textWithoutOldPrice(item) : item.innerText || '';
}

// Returns {label, hasHeading, opener}: the element that holds the item's title, whether that is a heading, and the
// control that opens the item. Either element may be missing. `parts` are the item's elements.
function findTitle(item, parts, page) {
  const links = parts.filter((el) => page.roles.get(el) === 'link' && isRendered(el));
  const enclosingLink = item.parentElement?.closest('a[href]');
  const heading = findItemHeading(item, parts);
  if (!heading) {
    const label = findTitleLink(item, links);
    // Two thirds of the item's letters.
    const holdsMostText = (el) => countLetters([el]) * 3 > countLetters([item]) * 2 && hasLetters(el.textContent);
    const mainControl = parts.find((el) => page.roles.has(el) && (el === item || holdsMostText(el)));
    return { label, hasHeading: false, opener: mainControl || label || links[0] || enclosingLink };
  }
  const headingLink =
    links.find((link) => heading.contains(link) && hasWords(link.textContent)) ||
    links.find((link) => link.contains(heading));
  const opener =
    headingLink ||
    parts.find((el) => page.roles.has(el) && (el === item || eitherContains(el, heading))) ||
    links.find((link) => link.querySelector('img') && isNavigatingLink(link)) ||
    links.find(isNavigatingLink) ||
    enclosingLink;
  return { label: headingLink && heading.contains(headingLink) ? headingLink : heading, hasHeading: true, opener };
}

function findItemHeading(item, parts) {
  const showsWords = (el) => hasWords(el.textContent) && isRendered(el);
  const isMarkedAsTitle = (el) => attr(el, 'itemprop') === 'name' || classEndsWith(el, 'title');
  return (
    parts.find((el) => el.matches(HEADINGS) && showsWords(el)) ||
    parts.find((el) => el !== item && isMarkedAsTitle(el) && showsWords(el))
  );
}

// Returns the link that names an item without a heading: the first real one in a table row, or else the longest.
function findTitleLink(item, links) {
  const textLinks = links.filter((link) => hasLetters(link.textContent));
  if (isTableRow(item)) return textLinks.find((link) => textLengthOf(link) >= MIN_ROW_LINK_CHARS);
  let best = textLinks[0];
  for (const link of textLinks.slice(1)) {
    if (textLengthOf(link) > textLengthOf(best) * TITLE_LINK_MARGIN) best = link;
  }
  return best;
}

// Returns the fields of core.page.Item, along with the item's element, parts and opener.
function readItem(el, columns, page) {
  const parts = selfAndDescendants(el);
  const rawText = itemTextOf(el);
  const { label, opener } = findTitle(el, parts, page);
  const cells = readCells(el, columns);
  const shownTitle =
    cells[findColumn(cells, 'title')] ||
    (label && normalizeText(label.innerText ?? label.textContent)) ||
    normalizeText(rawText.split(/[\n\t]/).find(hasRealWord));
  // A title that is cut short with an ellipsis is often complete in its tooltip.
  const tooltip = normalizeText(label && (attr(label, 'title') || attr(opener || label, 'title')));
  const isTruncated = /(…|\.\.\.)$/.test(shownTitle) && tooltip.length > shownTitle.length - '...'.length;
  const title = isTruncated ? tooltip : shownTitle;
  const text = normalizeText(rawText, MAX_ITEM_TEXT_CHARS);
  return {
    el, parts, opener, title, text, cells,
    href: opener && typeof opener.href === 'string' && isNavigatingLink(opener) ? opener.href : undefined,
    price: findPrice(el, parts, title, cells),
    rating: findRating(parts, text.replace(title, ''), cells),
  };
}

// Returns the texts of a table row by column name.
function readCells(row, columns) {
  const texts = {};
  const cells = columns.length ? cellsByColumn(row) : [];
  columns.forEach((column, index) => {
    if (column && cells[index]) texts[column] ??= normalizeText(cells[index].innerText);
  });
  return texts;
}
