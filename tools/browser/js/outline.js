// Reads the page into lines in reading order, as core.page.Line has them. A row is one line where it fits.

const LONGEST_ROW_LINE = 420; // characters; a longer row keeps its lines, indented under the first
const LONGEST_TABLE_LINE = 1200; // cells on separate lines would lose their columns
const LONGEST_BAR = 240; // things that stand side by side, such as a toolbar
const LONGEST_PAIR = 120; // a label over its value
const LONGEST_ROW = 1500; // anything longer is a section of the page
const LONGEST_ABBREVIATION = 14;
const LONGEST_OUTLINE = 400000;
const LOW_ROW = 90; // px; like things side by side that are lower than this are cells or chips, not cards
const TALLEST_ROW = 600; // px
const NARROWEST_CELL = 40; // px
const BETWEEN = ' | ';
const ROWS = 'tr,li,article,[role=row],[role=listitem],[role=article]';
const CELL_ROLES = /^(cell|gridcell|columnheader|rowheader)$/;

const shapeOf = (el) => `${el.localName}.${attr(el, 'class')?.trim().split(/\s/, 1)[0].replace(/\d+/g, '') ?? ''}`;
const sizeOf = (lines) => lines.reduce((sum, line) => sum + line.size, 0);
const squeezed = (text) => text.replace(/[^\p{L}\p{N}]+/gu, '').toLowerCase();
// Two texts that only a style keeps apart.
const runTogether = (before, after) => /^\p{Ll}\p{Lu}$/u.test(before.at(-1) + after[0]);

function drawnChildren(el) {
  if (el.localName === 'slot' && el.assignedNodes().length) return el.assignedNodes();
  // A list that reuses its rows places them by style, in any order.
  const placed = el.childElementCount > 2 && [el.firstElementChild, el.lastElementChild].every((row) => row.hasAttribute('style') && styleOf(row).position === 'absolute');
  return placed ? [...el.children].sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top) : (shadowOf(el) || el).childNodes;
}

// A sibling of the same kind, which makes the element one of a list.
function likeSibling(el) {
  if (!attr(el, 'class') && el.localName !== 'a' && !el.localName.includes('-') && !(el.localName === 'div' && el.querySelector(NATIVE))) return null;
  const shape = shapeOf(el), before = el.previousElementSibling, after = el.nextElementSibling;
  return [before, after, before?.previousElementSibling, after?.nextElementSibling].find((other) => other && shapeOf(other) === shape);
}

function joinLines(lines, between) {
  const [first] = lines, { region, front, blank } = lines.find((line) => !line.blank) ?? first;
  for (const line of lines.slice(1)) {
    // A container's number stands directly before its words.
    first.parts.push(first.parts.findLast((part) => part !== ' ')?.container ? ' ' : between, ...line.parts);
    first.size += line.size + between.length;
    first.heading ||= first.parts.some((part) => typeof part === 'string' && hasWords(part) && !line.parts.includes(part)) ? 0 : line.heading;
    first.title ||= line.title;
  }
  return Object.assign(first, { region, front, blank, depth: 0, series: undefined, joined: first.joined || lines.length > 1 });
}

class OutlineReader {
  constructor(controls, frames, page) {
    this.page = page;
    this.frames = new Set(frames);
    this.controls = new Map(controls.filter((control) => control.shown).map((control) => [control.el, control]));
    this.faces = new Map(controls.filter((control) => control.shown && control.face !== control.el).map((control) => [control.face, control]));
    this.onHover = new Map();
    for (const control of controls.filter((each) => each.hovered)) this.onHover.set(control.opener, [...(this.onHover.get(control.opener) ?? []), control]);
    this.copied = new Set(controls.flatMap((control) => control.alike ?? []).map(({ el }) => el.parentElement));
    this.lines = [];
    this.open = null; // the line that inline content is added to
    this.rows = [];
    this.size = 0;
  }

  add(part, context) {
    if (!this.open) this.lines.push((this.open = { parts: [], size: 0, depth: 0, region: context.region, front: context.front }));
    const { parts } = this.open, isText = typeof part === 'string';
    if (isText && typeof parts.at(-1) === 'string') parts[parts.length - 1] += (runTogether(parts.at(-1), part) ? ' ' : '') + part;
    else parts.push(part);
    const size = isText ? part.length : 8 + (part.container ? 0 : part.out.name?.length ?? 0);
    this.open.size += size;
    this.size += size;
  }

  addText(data, context) {
    if (context.muted || this.size > LONGEST_OUTLINE) return;
    (context.preformatted ? data.split('\n') : [data]).forEach((piece, index) => {
      if (index) this.open = null;
      const text = piece.replace(/[\s\u200b\u200e\u200f\ue000-\uf8ff]+/g, ' ');
      if (text.trim() || (text && this.open)) this.add(text, context);
    });
  }

  addControl(control, context) {
    if (control.placed) return;
    control.placed = true;
    this.add(control, context);
  }

  visit(el, above) {
    if (this.copied.has(el)) return;
    const tag = el.localName, control = this.controls.get(el);
    if (tag === 'br') this.open = null;
    if (tag === 'br' || (!control && UNREAD.has(tag))) return;
    const style = styleOf(el), display = displayOf(el);
    if (!control && (display === 'none' || this.isHidden(el, style, display))) return;
    if (this.frames.has(el)) {
      this.lines.push({ parts: [], size: Infinity, depth: 0, frame: numberOf(el), region: above.region, front: above.front });
      this.open = null;
      return;
    }
    const context = this.contextOf(el, above), flows = display === 'inline' || display === 'contents';
    if (flows && !control?.container) return this.readInline(el, control, style, context);
    const before = display.startsWith('inline') ? this.open : null, start = this.lines.length, rowsBefore = this.rows.length;
    this.open = null;
    this.read(el, control, style, context);
    this.open = null;
    this.arrange(el, control, style, start, rowsBefore);
    if (!display.startsWith('inline')) return;
    const made = this.lines.length - start, last = this.lines.at(-1);
    if (made === 0) this.open = before;
    else if (made === 1 && last.series === undefined && !last.frame) this.open = before ? joinLines([before, this.lines.pop()], ' ') : last;
    if (made === 1 && this.open) this.add(' ', above);
  }

  isHidden(el, style, display) {
    if (display === 'contents') return false;
    if (!rendered(el)) return true;
    // Text that is clipped to one pixel is there for screen readers, and often says what an icon means.
    return display !== 'inline' && foldedAway(el, this.page.folded) && !(style.position === 'absolute' && el.offsetWidth === 1 && !el.matches(NATIVE) && !el.querySelector(NATIVE));
  }

  contextOf(el, above) {
    const front = above.front || this.page.front.get(el);
    const region = this.page.front.has(el) || above.region === 'dialog' ? 'dialog' : above.region === 'advert' || this.page.paid.includes(el) ? 'advert' : landmarkOf(el) || above.region;
    const field = el.localName === 'label' && this.controls.get(el.control);
    const repeatsName = field && squeezed(field.out.name ?? '') === squeezed(wordsIn(el, field.el));
    const muted = above.muted || repeatsName || this.faces.get(el)?.el.localName === 'select';
    return front === above.front && region === above.region && muted === above.muted ? above : { ...above, front, region, muted };
  }

  readInline(el, control, style, context) {
    const spaced = !control && el.textContent && [style.marginLeft, style.marginRight, style.paddingLeft].some((gap) => gap !== '0px');
    if (spaced) this.addText(' ', context);
    this.read(el, control, style, context);
    if (spaced) this.addText(' ', context);
  }

  read(el, control, style, context) {
    if (this.faces.has(el)) this.addControl(this.faces.get(el), context);
    if (control) {
      this.addControl(control, context);
      if (FIELDS.has(el.localName) || el.isContentEditable) return;
      if (!control.container) return this.readInside(control, context);
      if (context.muted) context = { ...context, muted: false };
    }
    const stars = !control && el.hasAttribute('class') && marked(el, 'rating') && !hasWords(el.textContent) && !el.querySelector(NATIVE) ? drawnScore(el) : undefined;
    if (stars !== undefined && !el.matches('[aria-label],[title]')) return this.addText(` (rated ${stars} of 5) `, context);
    if (el.localName === 'svg' || el.localName === 'img' || !(el.firstChild || shadowOf(el))) return this.readPicture(el, context);
    if (el.localName === 'progress' || el.localName === 'meter') return this.addText(` ${el.value} of ${el.max} `, context);
    const plain = !el.firstElementChild, text = plain ? el.textContent : '';
    if (plain && text.trim() && !hasWords(text)) this.readPicture(el, context);
    // An icon font draws a word such as "arrow_back" as a picture.
    if (plain && /^\s*[a-z_]+\s*$/.test(text) && /icon|symbol/i.test(`${attr(el, 'class')} ${style.fontFamily}`)) return this.addText(` (${text.trim()}) `, context);
    const struck = plain && hasWords(text) && style.textDecorationLine.includes('line-through');
    if (struck) return this.addText(` ~~${tidy(text, LONGEST_ROW)}~~ `, context);
    if (el.localName === 'pre' || (plain && text.includes('\n') && style.whiteSpace.startsWith('pre'))) context = { ...context, preformatted: true };
    const closed = el.localName === 'details' && !el.open, sizeBefore = this.size;
    for (const node of drawnChildren(el)) {
      if (node.nodeType === 1) this.visit(node, context);
      else if (node.nodeType === 3 && !closed) this.addText(node.data, context);
    }
    for (const revealed of this.onHover.get(el) ?? []) this.addControl(revealed, context);
    // Initials, a bare number or "2d ago" are spelled out by their tooltip.
    const added = this.size - sizeBefore;
    if (!control && (plain ? hasWords(text) && added <= LONGEST_ABBREVIATION : added <= LONGEST_ABBREVIATION)) this.readPicture(el, context);
  }

  // What a control shows besides its name, such as the count on a button labelled "Cart".
  readInside({ el, out }, context) {
    const { name = '', value } = out;
    if (name.length < 4 && !out.href && hasWords(name) && el.title) this.addText(` (${tidy(el.title, 100)}) `, context);
    if (!el.firstElementChild && name === tidy(el.textContent)) return;
    const shown = tidy(el.innerText), told = squeezed(`${name} ${value ?? ''}`);
    if (shown.split(' ').some((word) => !told.includes(squeezed(word)))) this.addText(` ${shown} `, context);
  }

  readPicture(el, context) {
    if (this.controls.has(el)) return;
    const words = tidy(attr(el, 'aria-label') || attr(el, 'alt') || attr(el, 'title') || (el.localName === 'svg' && el.querySelector('title')?.textContent), 100);
    if (hasWords(words) && !squeezed(el.localName === 'svg' ? '' : el.textContent).includes(squeezed(words))) this.addText(` (${words}) `, context);
  }

  // Joins the lines that a block has made, or marks them as a row.
  arrange(el, control, style, start, rowsBefore) {
    const { lines } = this, role = attr(el, 'role');
    const join = (between) => lines.push(joinLines(lines.splice(start), between));
    const isCell = el.localName === 'td' || el.localName === 'th' || CELL_ROLES.test(role);
    // An empty cell keeps the others under their headers.
    const holdsPlace = () => el.offsetWidth >= NARROWEST_CELL && parentOf(el).childElementCount > 2 && styleOf(parentOf(el)).display.endsWith('flex') && likeSibling(el);
    if (lines.length === start) return (isCell || holdsPlace()) && lines.push({ parts: [''], size: 0, depth: 0, blank: true });
    const own = lines.slice(start), size = sizeOf(own), level = /^h[1-6]$/.test(el.localName) ? Number(el.localName[1]) : role === 'heading' ? Number(attr(el, 'aria-level')) || 2 : 0;
    if (level && size <= LONGEST_ROW_LINE) {
      join(' ');
      return Object.assign(lines.at(-1), { heading: level, title: tidy(el.innerText) });
    }
    if (size > LONGEST_ROW || (own.some((line) => line.front) && own.some((line) => !line.front && !line.blank))) return;
    if (isCell) return size <= LONGEST_ROW_LINE && !el.querySelector('table') && join('; ');
    if (el.localName === 'dd' && own.length === 1 && el.previousElementSibling?.localName === 'dt' && lines[start - 1]?.size < LONGEST_PAIR) return lines.push(joinLines(lines.splice(start - 1), BETWEEN));
    const inner = this.rows.slice(rowsBefore), stacked = inner.filter((row) => !row.cell).length;
    if (el.localName === 'tr' || role === 'row') {
      if (own.every((line) => line.blank)) return lines.splice(start);
      if (size <= LONGEST_TABLE_LINE && !el.querySelector('table')) join(BETWEEN);
      if (el.querySelector('td,[role=cell],[role=gridcell]')) return this.markRow(el, start, false);
      return Object.assign(lines[start], { header: true, heading: 0 });
    }
    if (control?.role === 'region' || this.page.front.has(el) || (own[0].front && own.length > 2 && own[0].heading)) return;
    const declared = el.localName === 'li' || el.matches(ROWS) || this.page.results.has(el);
    const sibling = !declared && (own.length > 1 || own[0].parts.length > 1) && likeSibling(el);
    if (declared || sibling || control?.container) {
      const box = sibling && boxOf(el), cell = Boolean(box) && box.height < LOW_ROW && Math.abs(box.top - boxOf(sibling)?.top) < box.height / 2;
      const entries = own.filter((line) => line.parts.some((part) => part.out) && !line.parts.some((part) => typeof part === 'string' && hasWords(part))).length;
      const holdsList = (stacked > 1 || (entries > 2 && entries >= own.length - 1)) && !control && boxOf(el)?.height > LOW_ROW && !this.page.results.has(el);
      const isBranch = own.length > 1 && !own.some((line) => line.title) && inner.some((row) => !row.cell && row.el.localName === 'li' && shapeOf(row.el) === shapeOf(el));
      const section = holdsList || isBranch || (stacked > 2 && inner.some((row) => row.section) && !own.some((line) => line.title)) || (stacked > 0 && boxOf(el)?.height > TALLEST_ROW);
      const rating = this.page.results.get(el)?.rating;
      if (rating && !own.some((line) => line.parts.some((part) => /rated|[★⭐]/.test(part) || `${part.out?.name ?? part}`.includes(rating)))) own.at(-1).parts.push(` (rated ${rating} of 5)`);
      if (own.length > 1 && size <= LONGEST_ROW_LINE && !section && !own.slice(1).some((line) => line.header || line.depth)) join(BETWEEN);
      return this.markRow(el, start, cell, section);
    }
    if (own.length === 1 || own.slice(1).some((line) => line.heading) || own.some((line) => line.header || line.depth)) return;
    const across = (displayOf(el).endsWith('flex') && style.flexDirection.startsWith('row')) || boxOf(el)?.height < LOW_ROW / 2;
    if (across ? size <= LONGEST_BAR && !stacked : own.length === 2 && size <= LONGEST_PAIR && !own[0].heading && !own.some((line) => line.series !== undefined || line.joined)) join(BETWEEN);
  }

  markRow(el, start, cell, section) {
    const own = this.lines.slice(start).filter((line) => !line.blank), parts = own.flatMap((line) => line.parts);
    if (parts.length > 1) this.rows.push({ el, cell, section, parts, title: own.find((line) => line.title)?.title });
    if (section || !own.length) return;
    own[0].series = this.page.seriesOf(parentOf(el));
    for (const line of own.slice(1)) line.depth++;
  }
}

// A field's name is often the text beside it, which need not be read twice.
function withoutEchoes(parts) {
  const named = (part) => part?.out && (FIELDS.has(part.el.localName) || part.out.input_type) && squeezed(part.out.name ?? '');
  const beside = (at, step) => parts[at + step] === BETWEEN ? parts[at + 2 * step] : parts[at + step];
  const echoes = (part, at) => typeof part === 'string' && part !== BETWEEN && hasWords(part) && [-1, 1].some((step) => named(beside(at, step)) === squeezed(part));
  const dropped = parts.map(echoes);
  return parts.filter((part, at) => !dropped[at] && !(part === BETWEEN && (dropped[at - 1] ? parts[at + 1]?.out : dropped[at + 1] && parts[at - 1]?.out)));
}

function outlineOf(controls, frames, page) {
  const series = new Map();
  page.seriesOf = (list) => series.get(list) ?? series.set(list, series.size).get(list);
  const reader = new OutlineReader(controls, frames, page);
  if (document.body) reader.visit(document.body, {});
  for (const control of controls.filter((each) => each.shown && !each.placed)) {
    reader.open = null;
    reader.addControl(control, { region: control.region });
  }
  nameRows(reader.rows, controls, page);
  const lines = reader.lines.filter((line) => !line.blank), fronted = lines.filter((line) => line.front);
  const modal = fronted.some((line) => line.front === 'modal');
  return [...fronted, ...lines.filter((line) => !line.front)].map((line) => {
    const parts = [];
    for (const part of line.parts.length > 1 ? withoutEchoes(line.parts) : line.parts) {
      if (typeof part === 'string' && typeof parts.at(-1) === 'string') parts[parts.length - 1] += part;
      else parts.push(part.out ? part.out.id : part);
    }
    const covered = modal && !line.front && !line.parts.some((part) => part.shown && !part.covered && pointOn(part.face, part.el).point);
    return {
      parts, depth: line.depth || undefined, heading: line.heading || undefined, header: line.header, series: line.series,
      region: line.region || undefined, covered: covered || undefined, frame: line.frame,
    };
  });
}
