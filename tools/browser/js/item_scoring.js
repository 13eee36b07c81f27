// Scores how much an element looks like an item, and how much a list looks like the page's main list. An item has a
// title and says more than that title, unlike an entry of a menu, a filter panel or a form.

// An item's score is a base, plus a bonus for each feature. 0 means that it is not an item.
const BASE_SCORE = { titled: 0.5, tableRow: 1, untitledWithPrice: 1, untitledCard: 0.5, titleOnly: 0.3 };
const TITLED_BONUS = { opener: 1, heading: 1, price: 1.5, image: 0.5 };
const UNTITLED_BONUS = { opener: 1, price: 1, image: 1 }; // also for table rows
// The score that a list with a single member needs.
const MIN_SINGLE_SCORE = { tableRow: 1, markedAsResult: 1.5, other: 2.5 };

const MAX_ITEM_ELEMENTS = 400;
const MAX_SCORED_TEXT_CHARS = 2000;
const MAX_ICON_WIDTH_PX = 40; // a wider image is a picture of the item
const MIN_TITLE_WORDS = 3; // bare links are items only if they read like titles, not like a menu
const MIN_DATA_ROW_CELLS = 3; // a row with fewer may be a label and its value
const MIN_PRICED_CARD_ELEMENTS = 3;
const MIN_CLICKABLE_CARD_ELEMENTS = 4;
const MIN_CLICKABLE_CARD_CHARS = 21;
const SEARCH_BOX = 'input[type=search],input[name=q]:not([type=hidden],[type=number]),[role=search]';
const WIDGET_ROLES = /^(menu|menubar|tablist|listbox|toolbar|radiogroup)$/;

const SCORE_SAMPLE_SIZE = 6; // members that are scored to judge a list
const LAYOUT_SAMPLE_SIZE = 50; // members that are measured
const MAX_COUNTED_MEMBERS = 30; // more members do not add to a list's weight
const MAX_NAVIGATION_DEPTH = 4; // levels that are searched for a navigation class, counting the member's own
const MAX_SECONDARY_DEPTH = 5; // the same for a class such as "sidebar" or "related"
const SECONDARY_LIST_FACTOR = 0.2;
const MAX_LAYOUT_COLUMNS = 3;
const MIN_MEMBER_WIDTH_RATIO = 0.7; // of the narrowest member to the widest
const FULL_WIDTH_SHARE = 0.45; // of the viewport; a narrower list loses weight
const MIN_TABLE_WIDTH_FACTOR = 0.15;

// Returns how much an element looks like an item, from 0 to 4.5.
function itemScore(el, page) {
  const parts = selfAndDescendants(el);
  if (parts.length > MAX_ITEM_ELEMENTS) return 0;
  // Something that holds the page's only <h1>, a search box or a whole table is a section of the page.
  if (page.h1Count === 1 && parts.some((part) => part.localName === 'h1')) return 0;
  if (parts.some((part) => part.matches(`${SEARCH_BOX},thead`))) return 0;
  const text = normalizeText(itemTextOf(el), MAX_SCORED_TEXT_CHARS);
  if (!hasLetters(text)) return 0;

  const { label, hasHeading, opener } = findTitle(el, parts, page);
  const title = label ? normalizeText(label.textContent) : '';
  const details = text.replace(title, '');
  const hasPrice = MONEY.test(details);
  if (isTableRow(el)) return tableRowScore(el, opener, hasPrice);

  const controls = parts.filter((part) => page.roles.has(part) && isRendered(part));
  const hasImage = parts.some((part) => part.localName === 'img' && part.width > MAX_ICON_WIDTH_PX);
  const candidate = { el, parts, text, label, title, details, opener, controls, hasHeading, hasPrice, hasImage };
  if (isControlPanel(candidate, page) || isHeadedLinkList(candidate)) return 0;
  return label ? titledScore(candidate) : untitledScore(candidate);
}

function tableRowScore(row, opener, hasPrice) {
  if (!row.querySelector(DATA_CELLS) || row.closest('tfoot')) return 0;
  const hasHeaderCell = row.querySelector('th');
  const isFormRow =
    row.querySelector('select,input[type=text]') && !hasPrice && (hasHeaderCell || !columnsOf(row).length);
  if (isFormRow) return 0;
  const isLabelAndValue =
    row.children.length < MIN_DATA_ROW_CELLS && (hasHeaderCell || (!opener && !columnsOf(row).length));
  if (isLabelAndValue) return 0;
  return BASE_SCORE.tableRow + (opener ? UNTITLED_BONUS.opener : 0) + (hasPrice ? UNTITLED_BONUS.price : 0);
}

// Returns whether the candidate is little but controls, as a panel of filters is.
function isControlPanel({ el, label, details, opener, controls, hasHeading, hasPrice }, page) {
  const checkableCount = controls.filter((control) => CHECKABLE_ROLES.has(page.roles.get(control))).length;
  // An item that can be opened may have one checkbox, to select it.
  if (checkableCount > (opener ? 1 : 0)) return true;
  let controlChars = 0;
  for (const control of controls) {
    if (control !== opener && control !== el) controlChars += normalizeText(labelOrText(control)).length;
  }
  if (!opener?.matches('a[href]') && !hasPrice && controlChars > details.length / 2) return true;
  const hasInertHeading = hasHeading && opener && !eitherContains(opener, label);
  return Boolean(hasInertHeading) && controls.length > 2 && controlChars > (details.length * 2) / 3;
}

// Returns whether the candidate is a plain heading over a nested list of links, as a column of a site map is.
function isHeadedLinkList({ el, label, opener, controls, hasHeading, hasImage }) {
  if (!hasHeading || hasImage || label.closest('a[href]')) return false;
  const listed = controls.filter((control) => {
    const entry = control.closest('li,dd');
    return entry !== el && el.contains(entry);
  });
  if (listed.length <= 1 || (opener && !listed.includes(opener))) return false;
  return countLetters(listed) > (countLetters([el]) - countLetters([label])) / 2;
}

function untitledScore({ el, parts, text, details, opener, hasPrice, hasImage }) {
  if (hasPrice && hasRealWord(details) && parts.length >= MIN_PRICED_CARD_ELEMENTS) {
    return BASE_SCORE.untitledWithPrice + (hasImage ? UNTITLED_BONUS.image : 0);
  }
  const isClickableCard =
    opener === el && parts.length >= MIN_CLICKABLE_CARD_ELEMENTS && text.length >= MIN_CLICKABLE_CARD_CHARS;
  return isClickableCard ? BASE_SCORE.untitledCard : 0;
}

function titledScore({ el, text, title, details, opener, hasHeading, hasPrice, hasImage }) {
  if (!hasPrice && !hasImage) {
    if (!opener && !el.matches('li,article,[role=listitem]') && !hasClassWord(el, 'result')) return 0;
    if (!hasRealWord(details) && !el.querySelector(HEADINGS)) return readsLikeTitle(title) ? BASE_SCORE.titleOnly : 0;
  }
  // A paragraph with a link in the middle is prose.
  if (el.localName === 'p' && !text.startsWith(title)) return 0;
  let score = BASE_SCORE.titled;
  if (opener) score += TITLED_BONUS.opener;
  if (hasHeading) score += TITLED_BONUS.heading;
  if (hasPrice) score += TITLED_BONUS.price;
  if (hasImage) score += TITLED_BONUS.image;
  return score;
}

// Filters such as "Under $25 only" and "4 stars and up" do not.
const readsLikeTitle = (text) => text.split(' ').length >= MIN_TITLE_WORDS && !MONEY.test(text) && !/^\d/.test(text);

// Returns {members, weight} for a candidate list, with only its visible members, or null if it is not a list of items.
// The weight grows with the members' mean score, their number and the list's width.
function scoreList(candidates, page) {
  if (candidates.length === 1 && !isMarkedAsListMember(candidates[0])) return null;
  if (isSiteNavigation(candidates[0], page)) return null;
  const members = candidates
    .slice(0, MAX_ITEMS * 2)
    .filter((el) => el.textContent.trim() !== '' || shadowOf(el))
    .filter(boxOf);
  const sample = members.slice(0, SCORE_SAMPLE_SIZE);
  const scores = sample.map((el) => itemScore(el, page)).filter((score) => score > 0);
  if (!scores.length) return null;
  // Most of the sample must be items, not counting a table's header row.
  const expectedCount = sample[0].matches('tr') ? sample.length - 1 : sample.length;
  if (scores.length <= expectedCount / 2) return null;
  const meanScore = scores.reduce((sum, score) => sum + score) / scores.length;
  if (members.length === 1 && !isConvincingAlone(members[0], meanScore, page)) return null;

  const boxes = members.slice(0, LAYOUT_SAMPLE_SIZE).map(boxOf);
  if (areLayoutColumns(members[0], boxes)) return null;
  const countFactor = Math.sqrt(Math.min(members.length, MAX_COUNTED_MEMBERS));
  const placeFactor = isInSecondaryContent(members[0]) ? SECONDARY_LIST_FACTOR : 1;
  return { members, weight: meanScore * meanScore * countFactor * widthFactorOf(members, boxes) * placeFactor };
}

// Returns whether the markup says that an element is in a list, even though it has no similar siblings.
function isMarkedAsListMember(el) {
  if (isTableRow(el)) return columnsOf(el).length > 0;
  if (el.matches('li,article,[role=listitem]') || classEndsWith(el, 'result') || isMarkedAsResult(el)) return true;
  const parent = parentOf(el);
  return /list/i.test(`${attr(parent, 'id')} ${attr(parent, 'class')}`);
}

function isMarkedAsResult(el) {
  return [el, parentOf(el)].some(
    (node) => hasClassWord(node, 'search_results') || hasWordOfKind(attr(node, 'id') || '', 'search_results'),
  );
}

// Returns whether the only member of a list is clearly an item.
function isConvincingAlone(el, score, page) {
  if (isTableRow(el)) return score >= MIN_SINGLE_SCORE.tableRow;
  if (score < (isMarkedAsResult(el) ? MIN_SINGLE_SCORE.markedAsResult : MIN_SINGLE_SCORE.other)) return false;
  if (el.matches('li,article') || classEndsWith(el, 'single_result')) return true;
  // An item opens by its title. A section has a heading, and a link somewhere below it.
  const { label, opener } = findTitle(el, selfAndDescendants(el), page);
  return Boolean(opener) && (!label || eitherContains(opener, label));
}

// Returns whether a list's member lies outside the content: in a header, a menu, a table's head or another control.
function isSiteNavigation(member, page) {
  for (let el = member, depth = 0; el && el !== document.body; el = parentOf(el), depth++) {
    const landmark = landmarkOf(el);
    if (landmark === 'main') return false;
    if (landmark && landmark !== 'dialog' && landmark !== 'search') return true;
    if (WIDGET_ROLES.test(attr(el, 'role')) || el.localName === 'thead') return true;
    if (depth < MAX_NAVIGATION_DEPTH && hasClassWord(el, 'navigation') && !el.querySelector('h1')) return true;
    if (depth > 0 && page.roles.has(el) && roleOf(el)) return true;
  }
  return false;
}

function isInSecondaryContent(member) {
  for (let el = member, depth = 0; el && depth < MAX_SECONDARY_DEPTH; el = parentOf(el), depth++) {
    if (classEndsWith(el, 'secondary') && !el.querySelector('h1')) return true;
  }
  return false;
}

// The columns of a page layout have similar markup, but differ in width.
function areLayoutColumns(firstMember, boxes) {
  if (boxes.length > MAX_LAYOUT_COLUMNS || firstMember.matches('li,a')) return false;
  const widths = boxes.map((box) => box.width);
  return Math.min(...widths) < MIN_MEMBER_WIDTH_RATIO * Math.max(...widths);
}

// Returns a factor from 0 to 1 that penalises narrow lists.
function widthFactorOf(members, boxes) {
  const span = Math.max(...boxes.map((box) => box.right)) - Math.min(...boxes.map((box) => box.left));
  const width = Math.max(span, boxOf(parentOf(members[0]))?.width || 0);
  const factor = Math.min(1, width / innerWidth / FULL_WIDTH_SHARE) ** 2;
  // A data table is only as wide as its text, so a narrow one may still be the main list.
  const isDataTable = columnsOf(members.at(-1)).length >= MIN_DATA_ROW_CELLS;
  return isDataTable ? Math.max(factor, MIN_TABLE_WIDTH_FACTOR) : factor;
}
