// Reads tables and ARIA grids: their cells, column names and sort order.

const TABLE_ROWS = 'tr,[role=row]';
const DATA_CELLS = 'td,[role=cell],[role=gridcell]';
const HEADER_CELLS = 'th:not([scope=row]),[role=columnheader],[aria-sort]';
const SORT_ARROWS = /[▲△▴↑⬆▼▽▾↓⬇↕⇅\ufe0e\ufe0f]/g;
const MAX_HEADER_ROWS = 3;
const MAX_SORTED_COLUMNS = 2; // arrows in more headers than this are decoration
const SORT_SAMPLE_ROWS = 50;

const isTableRow = (el) => el.matches(TABLE_ROWS);

function cellsOf(row) {
  return [...(row.cells || row.querySelectorAll('[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]'))];
}

// Returns a row's cells, each repeated for every column that it spans.
const cellsByColumn = (row) => cellsOf(row).flatMap((cell) => Array(cell.colSpan || 1).fill(cell));

function columnName(header) {
  return normalizeText((header.innerText || header.textContent).replace(SORT_ARROWS, ''), MAX_HEADING_CHARS);
}

// Returns the column names for a table row. Returns [] if the element is not one, or its table has no header row.
function columnsOf(el) {
  const table = isTableRow(el) && el.closest('table,[role=table],[role=grid],[role=treegrid]');
  if (!table) return [];
  const isHeaderRow = (row) =>
    row !== el && !row.closest('tfoot') && row.querySelectorAll('th,[role=columnheader]').length > 1;
  const headerRow = [...table.querySelectorAll(TABLE_ROWS)].slice(0, MAX_HEADER_ROWS).find(isHeaderRow);
  return headerRow ? cellsByColumn(headerRow).map(columnName) : [];
}

// Returns the cell that names a header's column. For a cell in a row of filters, that is in the first header row.
function namingHeaderOf(header) {
  const firstRow = header.closest('table')?.tHead?.rows[0];
  const row = header.parentElement;
  const isFilter =
    firstRow && firstRow !== row && header.querySelector('select,input') && firstRow.cells.length === row.cells?.length;
  return isFilter ? firstRow.cells[header.cellIndex] : header;
}

// Returns 'asc' or 'desc' if the header shows that the table is sorted by its column, or else undefined.
function sortDirectionOf(header) {
  const declared = attr(header, 'aria-sort');
  if (declared) return { ascending: 'asc', descending: 'desc' }[declared];
  const renderedPartsOf = (cell) => [cell, ...cell.querySelectorAll('*')].filter(isRendered);
  const hasArrowClass = (cell) =>
    renderedPartsOf(cell).some((part) => hasClassWord(part, 'ascending') || hasClassWord(part, 'descending'));
  const parts = renderedPartsOf(header);
  const text = header.innerText;
  // Some tables keep a transparent arrow in every header. Then only the one that is marked as active counts.
  if (hasArrowClass(header) && [...parentOf(header).children].filter(hasArrowClass).length > MAX_SORTED_COLUMNS) {
    if (!parts.some((part) => hasStateClass(part, 'current'))) return undefined;
  }
  const pointsUp = /[▲△▴↑⬆]/.test(text) || parts.some((part) => hasClassWord(part, 'ascending'));
  const pointsDown = /[▼▽▾↓⬇]/.test(text) || parts.some((part) => hasClassWord(part, 'descending'));
  if (pointsUp === pointsDown) return undefined;
  // Sites disagree on which way an arrow points, and on whether it shows the current order or the next one. So the
  // order of the rows takes precedence.
  return columnSortDirection(header) || (pointsUp ? 'asc' : 'desc');
}

// Returns the direction in which the values under a header are sorted, or undefined if that is unclear.
function columnSortDirection(header) {
  const allRows = [...(header.closest('table')?.rows || [])];
  const texts = allRows
    .filter((row) => row !== header.parentElement && !row.closest('thead,tfoot'))
    .slice(0, SORT_SAMPLE_ROWS)
    .map((row) => normalizeText(row.cells[header.cellIndex]?.textContent))
    .filter(Boolean);
  // "$1,200" -> 1200
  const values = texts.map((text) => Number(text.replace(/^\p{Sc}|,(?=\d{3})/gu, '')));
  const isNumeric = !values.some(Number.isNaN);
  // Words and ISO dates can be compared as text. Values such as "12 kg" or "3/4/2025" cannot.
  if (!isNumeric && texts.some((text) => /^\P{L}/u.test(text) && !/^\d{4}-/.test(text))) return undefined;
  let rises = false;
  let falls = false;
  for (let index = 1; index < texts.length; index++) {
    const step = isNumeric ? values[index] - values[index - 1] : texts[index].localeCompare(texts[index - 1]);
    rises ||= step > 0;
    falls ||= step < 0;
  }
  if (rises === falls) return undefined;
  return rises ? 'asc' : 'desc';
}
