// Decides which lines of the outline are joined into one, and which blocks are rows of a list.
//
// A row is {el, parts, title, isCell, isSection}. A cell is a low block beside similar ones, such as a chip. A section
// has the markup of a row, but holds a list of its own.

const MAX_ROW_LINE_CHARS = 420; // a longer row keeps its lines, indented under the first
const MAX_TABLE_LINE_CHARS = 1200; // higher, because cells on separate lines would lose their columns
const MAX_BAR_CHARS = 240; // for things side by side, such as a toolbar
const MAX_PAIR_CHARS = 120; // for a label above its value
const MAX_ROW_CHARS = 1500; // anything longer is a part of the page, not a row
const MIN_CARD_HEIGHT_PX = 90; // lower blocks side by side are cells, not cards
const MAX_BAR_HEIGHT_PX = 45; // a lower block has room for only one line of text
const MAX_ROW_HEIGHT_PX = 600;
const MIN_CELL_WIDTH_PX = 40;
const DEFAULT_HEADING_LEVEL = 2;
const ROWS = 'tr,li,article,[role=row],[role=listitem],[role=article]';
const CELL_ROLES = /^(cell|gridcell|columnheader|rowheader)$/;

// <div class="card2 wide"> -> "div.card"
function tagAndClassOf(el) {
  const firstClass = attr(el, 'class')?.trim().split(/\s/, 1)[0] ?? '';
  return `${el.localName}.${firstClass.replace(/\d+/g, '')}`;
}

// Returns a nearby sibling with the same tag and first class, which suggests that the element is one of a list. Without
// a class, only links, custom elements and <div>s with controls are compared.
function similarSibling(el) {
  const tag = el.localName;
  const isComparable =
    attr(el, 'class') || tag === 'a' || tag.includes('-') || (tag === 'div' && el.querySelector(NATIVE_CONTROLS));
  if (!isComparable) return null;
  const shape = tagAndClassOf(el);
  const previous = el.previousElementSibling;
  const next = el.nextElementSibling;
  const nearby = [previous, next, previous?.previousElementSibling, next?.nextElementSibling];
  return nearby.find((sibling) => sibling && tagAndClassOf(sibling) === shape);
}

// Appends the other lines to the first one, and returns it.
function joinLines(lines, separator) {
  const [joined, ...others] = lines;
  const { region, dialog, isBlank } = lines.find((line) => !line.isBlank) ?? joined;
  for (const line of others) {
    // A container's id stands directly before its content.
    const followsContainer = joined.parts.findLast((part) => part !== ' ')?.isContainer;
    joined.parts.push(followsContainer ? ' ' : separator, ...line.parts);
    joined.size += line.size + separator.length;
    if (!joined.heading) {
      const hasEarlierText = joined.parts.some((part) => isTextWithWords(part) && !line.parts.includes(part));
      joined.heading = hasEarlierText ? 0 : line.heading;
    }
    joined.title ||= line.title;
  }
  const isJoined = joined.isJoined || others.length > 0;
  return Object.assign(joined, { region, dialog, isBlank, depth: 0, series: undefined, isJoined });
}

// Returns the element's heading level, or 0 if it is not a heading.
function headingLevelOf(el) {
  if (/^h[1-6]$/.test(el.localName)) return Number(el.localName[1]);
  return attr(el, 'role') === 'heading' ? Number(attr(el, 'aria-level')) || DEFAULT_HEADING_LEVEL : 0;
}

const isTableCell = (el) => el.localName === 'td' || el.localName === 'th' || CELL_ROLES.test(attr(el, 'role'));

// Returns whether the element is a cell of a table that is laid out with flexbox.
function isFlexCell(el) {
  const row = parentOf(el);
  const isInFlexRow = () => row.childElementCount > 2 && styleOf(row).display.endsWith('flex');
  return el.offsetWidth >= MIN_CELL_WIDTH_PX && isInFlexRow() && Boolean(similarSibling(el));
}

// Returns whether the element is too low to be a card, and level with its sibling.
function isCellBeside(el, sibling) {
  const box = boxOf(el);
  if (!box || box.height >= MIN_CARD_HEIGHT_PX) return false;
  const siblingBox = boxOf(sibling);
  return Boolean(siblingBox) && Math.abs(box.top - siblingBox.top) < box.height / 2;
}

function mentionsRating(line, rating) {
  return line.parts.some((part) =>
    isText(part) ? /rated|[★⭐]/.test(part) || part.includes(rating) : part.info.name?.includes(rating),
  );
}

const hasOnlyControls = (line) => line.parts.some(isControl) && !line.parts.some(isTextWithWords);
// Joining a table's header or an indented line to others would lose that structure.
const hasStructure = (line) => line.isHeader || line.depth > 0;

// A `block` is {el, control, style, firstLineIndex, firstRowIndex}: a block element that has just been read, and where
// its content starts in `lines` and `rows`.
class OutlineLayout {
  constructor(lines, page) {
    this.lines = lines;
    this.page = page;
    this.rows = [];
    this.seriesByList = new Map();
  }

  joinFrom(index, separator) {
    this.lines.push(joinLines(this.lines.splice(index), separator));
  }

  innerRowsOf(block) {
    return this.rows.slice(block.firstRowIndex);
  }

  // Joins the lines that a block has made, or marks them as a heading or a row.
  arrange(block) {
    const { el, control, firstLineIndex } = block;
    if (this.lines.length === firstLineIndex) {
      // An empty cell keeps the following cells under their headers.
      if (isTableCell(el) || isFlexCell(el)) this.lines.push({ parts: [''], size: 0, depth: 0, isBlank: true });
      return;
    }
    const lines = this.lines.slice(firstLineIndex);
    const size = lines.reduce((sum, line) => sum + line.size, 0);
    const headingLevel = headingLevelOf(el);
    if (headingLevel && size <= MAX_ROW_LINE_CHARS) {
      this.joinFrom(firstLineIndex, ' ');
      Object.assign(this.lines.at(-1), { heading: headingLevel, title: normalizeText(el.innerText) });
      return;
    }
    const isPartlyDialog = lines.some((line) => line.dialog) && lines.some((line) => !line.dialog && !line.isBlank);
    if (size > MAX_ROW_CHARS || isPartlyDialog) return;

    if (isTableCell(el)) {
      if (size <= MAX_ROW_LINE_CHARS && !el.querySelector('table')) this.joinFrom(firstLineIndex, '; ');
    } else if (this.isDefinitionOfShortTerm(block, lines)) {
      this.joinFrom(firstLineIndex - 1, SEPARATOR);
    } else if (el.localName === 'tr' || attr(el, 'role') === 'row') {
      this.arrangeTableRow(block, lines, size);
    } else if (control?.role !== 'region' && !this.isDialogBody(el, lines)) {
      this.arrangeOtherBlock(block, lines, size);
    }
  }

  isDefinitionOfShortTerm({ el, firstLineIndex }, lines) {
    if (el.localName !== 'dd' || lines.length !== 1 || el.previousElementSibling?.localName !== 'dt') return false;
    return this.lines[firstLineIndex - 1]?.size < MAX_PAIR_CHARS;
  }

  // Returns whether the element is a dialog, or a block in one that has a heading and several more lines.
  isDialogBody(el, lines) {
    return this.page.dialogs.has(el) || Boolean(lines[0].dialog && lines[0].heading && lines.length > 2);
  }

  arrangeTableRow(block, lines, size) {
    const { el, firstLineIndex } = block;
    if (lines.every((line) => line.isBlank)) {
      this.lines.splice(firstLineIndex);
      return;
    }
    if (size <= MAX_TABLE_LINE_CHARS && !el.querySelector('table')) this.joinFrom(firstLineIndex, SEPARATOR);
    if (el.querySelector(DATA_CELLS)) this.addRow(block, { isCell: false, isSection: false });
    else Object.assign(this.lines[firstLineIndex], { isHeader: true, heading: 0 });
  }

  arrangeOtherBlock(block, lines, size) {
    const { el, control } = block;
    const isDeclaredRow = el.localName === 'li' || el.matches(ROWS) || this.page.itemByElement.has(el);
    const hasSeveralParts = lines.length > 1 || lines[0].parts.length > 1;
    const sibling = !isDeclaredRow && hasSeveralParts && similarSibling(el);
    if (isDeclaredRow || sibling || control?.isContainer) {
      this.arrangeRow(block, lines, size, Boolean(sibling) && isCellBeside(el, sibling));
    } else if (this.isBarOrPair(block, lines, size)) {
      this.joinFrom(block.firstLineIndex, SEPARATOR);
    }
  }

  arrangeRow(block, lines, size, isCell) {
    const isSection = this.isSection(block, lines);
    const rating = this.page.itemByElement.get(block.el)?.rating;
    if (rating && !lines.some((line) => mentionsRating(line, rating))) {
      lines.at(-1).parts.push(` (rated ${rating} of 5)`);
    }
    if (lines.length > 1 && size <= MAX_ROW_LINE_CHARS && !isSection && !lines.slice(1).some(hasStructure)) {
      this.joinFrom(block.firstLineIndex, SEPARATOR);
    }
    this.addRow(block, { isCell, isSection });
  }

  // Returns whether a block with the markup of a row is really a section that holds other rows.
  isSection(block, lines) {
    const { el, control } = block;
    const innerRows = this.innerRowsOf(block);
    const stackedRows = innerRows.filter((row) => !row.isCell);
    const controlLineCount = lines.filter(hasOnlyControls).length;
    const isMenu = controlLineCount > 2 && controlLineCount >= lines.length - 1;
    const holdsList = (stackedRows.length > 1 || isMenu) && !control && !this.page.itemByElement.has(el);
    if (holdsList && boxOf(el)?.height > MIN_CARD_HEIGHT_PX) return true;
    if (stackedRows.length > 0 && boxOf(el)?.height > MAX_ROW_HEIGHT_PX) return true;
    if (lines.some((line) => line.title)) return false;
    const isChildNode = (row) => row.el.localName === 'li' && tagAndClassOf(row.el) === tagAndClassOf(el);
    const isTreeBranch = lines.length > 1 && stackedRows.some(isChildNode);
    return isTreeBranch || (stackedRows.length > 2 && innerRows.some((row) => row.isSection));
  }

  // Returns whether a block that is not a row reads as one line: things side by side, or a label above its value.
  isBarOrPair(block, lines, size) {
    const { el, style } = block;
    if (lines.length === 1 || lines.slice(1).some((line) => line.heading) || lines.some(hasStructure)) return false;
    const isFlexRow = displayOf(el).endsWith('flex') && style.flexDirection.startsWith('row');
    if (isFlexRow || boxOf(el)?.height < MAX_BAR_HEIGHT_PX) {
      return size <= MAX_BAR_CHARS && this.innerRowsOf(block).every((row) => row.isCell);
    }
    if (lines.length !== 2 || size > MAX_PAIR_CHARS || lines[0].heading) return false;
    return !lines.some((line) => line.series !== undefined || line.isJoined);
  }

  // Records a block as a row. Unless it is a section, its first line gets the list's series and the rest are indented.
  addRow({ el, firstLineIndex }, { isCell, isSection }) {
    const lines = this.lines.slice(firstLineIndex).filter((line) => !line.isBlank);
    const parts = lines.flatMap((line) => line.parts);
    const title = lines.find((line) => line.title)?.title;
    if (parts.length > 1) this.rows.push({ el, parts, title, isCell, isSection });
    if (isSection || !lines.length) return;
    const list = parentOf(el);
    if (!this.seriesByList.has(list)) this.seriesByList.set(list, this.seriesByList.size);
    lines[0].series = this.seriesByList.get(list);
    for (const line of lines.slice(1)) line.depth++;
  }
}
