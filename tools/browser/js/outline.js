// Builds the outline: the page's text and controls as lines in reading order (core.page.PageLine).
//
// outline_reader.js walks the DOM and makes the lines. outline_layout.js joins them, so that a row is one line if it
// fits. Until they are sent to Python, lines have these fields:
//   parts      strings and controls
//   size       roughly the number of characters
//   depth      the indentation
//   region     the landmark that the line is in
//   dialog     'modal' or 'open', if the line is in a dialog
//   heading    the level of the heading that the line starts with
//   title      the text of the first heading in the line
//   series     on the first line of a row, a number that the rows of one list share
//   frame      the number of the <iframe> for which the line is a placeholder
//   isHeader   it is a table's header row
//   isBlank    it stands for an empty cell
//   isJoined   it was made of several lines

const SEPARATOR = ' | ';

const isText = (part) => typeof part === 'string';
const isControl = (part) => typeof part === 'object';
const isTextWithWords = (part) => isText(part) && hasWords(part);
// "Add to cart!" -> "addtocart"
const alphanumerics = (text) => text.replace(/[^\p{L}\p{N}]+/gu, '').toLowerCase();

// Returns the outline, with the lines of dialogs first. Also sets `info.row` on the controls.
function buildOutline(controls, frames, page) {
  const reader = new OutlineReader(controls, frames, page);
  if (document.body) reader.visit(document.body, {});
  // Visible controls that the walk did not reach go at the end.
  for (const control of controls) {
    if (!control.isShown || control.isInOutline) continue;
    reader.endLine();
    reader.addControl(control, { region: control.region });
  }
  assignRowNames(reader.layout.rows, controls, page);

  const lines = reader.lines.filter((line) => !line.isBlank);
  const dialogLines = lines.filter((line) => line.dialog);
  const pageLines = lines.filter((line) => !line.dialog);
  const hasModal = dialogLines.some((line) => line.dialog === 'modal');
  return [
    ...dialogLines.map((line) => toPageLine(line, false)),
    ...pageLines.map((line) => toPageLine(line, hasModal && !line.parts.some(isClickableNow))),
  ];
}

function isClickableNow(part) {
  return isControl(part) && part.isShown && !part.isCovered && Boolean(findHitPoint(part.target, part.el).point);
}

function toPageLine(line, isBehindModal) {
  const parts = [];
  for (const part of line.parts.length > 1 ? dropRepeatedLabels(line.parts) : line.parts) {
    if (isControl(part)) parts.push(part.info.id);
    else if (isText(parts.at(-1))) parts[parts.length - 1] += part;
    else parts.push(part);
  }
  return {
    parts,
    depth: line.depth || undefined,
    heading: line.heading || undefined,
    header: line.isHeader,
    series: line.series,
    region: line.region || undefined,
    covered: isBehindModal || undefined,
    frame: line.frame,
  };
}

// Removes each text that only repeats the name of the field beside it, along with the separator between the two.
function dropRepeatedLabels(parts) {
  const isFieldNamed = (part, text) =>
    isControl(part) &&
    (isFieldTag(part.el) || part.info.input_type) &&
    alphanumerics(part.info.name ?? '') === alphanumerics(text);
  const neighbourOf = (index, step) => parts[parts[index + step] === SEPARATOR ? index + 2 * step : index + step];
  const isRepeat = parts.map(
    (part, index) => isTextWithWords(part) && [-1, 1].some((step) => isFieldNamed(neighbourOf(index, step), part)),
  );
  return parts.filter((part, index) => {
    if (part !== SEPARATOR) return !isRepeat[index];
    if (isRepeat[index - 1]) return !isControl(parts[index + 1]);
    return !(isRepeat[index + 1] && isControl(parts[index - 1]));
  });
}
