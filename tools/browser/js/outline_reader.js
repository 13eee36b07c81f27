// Walks the DOM and collects its text and controls into the lines that outline.js describes.

const MAX_OUTLINE_CHARS = 400000;
const MAX_ABBREVIATION_CHARS = 14;
const MAX_ABBREVIATED_NAME_CHARS = 3;
const MAX_TOOLTIP_CHARS = 100;
const CONTROL_MARKUP_CHARS = 8; // roughly what a control's id and role add to a line

// Returns whether two texts would merge into one word although only a style separated them, as "Price" and "Low".
const needsSpaceBetween = (before, after) => /^\p{Ll}\p{Lu}$/u.test(before.at(-1) + after[0]);

function childrenInVisualOrder(el) {
  if (el.localName === 'slot' && el.assignedNodes().length) return el.assignedNodes();
  // A list that recycles its rows positions them by style, so their DOM order means nothing.
  const isPositioned = (row) => row.hasAttribute('style') && styleOf(row).position === 'absolute';
  if (el.childElementCount > 2 && isPositioned(el.firstElementChild) && isPositioned(el.lastElementChild)) {
    return [...el.children].sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top);
  }
  return (shadowOf(el) || el).childNodes;
}

// Returns the rating that the element shows with unlabelled stars alone, or undefined.
function unlabelledRatingOf(el) {
  if (!el.hasAttribute('class') || !hasClassWord(el, 'rating') || hasWords(el.textContent)) return undefined;
  return el.querySelector(NATIVE_CONTROLS) || el.matches('[aria-label],[title]') ? undefined : ratingFromStars(el);
}

// An icon font draws a word such as "arrow_back" as a picture.
function isIconLigature(el, text, style) {
  return /^\s*[a-z_]+\s*$/.test(text) && /icon|symbol/i.test(`${attr(el, 'class')} ${style.fontFamily}`);
}

// The methods pass down a `context`: {region, dialog, isMuted, isPreformatted}. Muted text is left out, because a
// control's name or value already has it.
class OutlineReader {
  constructor(controls, frames, page) {
    const shown = controls.filter((control) => control.isShown);
    const withStandIns = shown.filter((control) => control.target !== control.el);
    const similarLinks = controls.flatMap((control) => control.similarLinks ?? []);
    this.page = page;
    this.frames = new Set(frames);
    this.controlByElement = indexByElement(shown);
    this.controlByStandIn = new Map(withStandIns.map((control) => [control.target, control]));
    this.hoverControlsByOpener = new Map();
    for (const control of controls) {
      if (control.showsOnHover) appendTo(this.hoverControlsByOpener, control.opener, control);
    }
    this.skippedRows = new Set(similarLinks.map(({ el }) => el.parentElement)); // added by `addSimilarLinks`
    this.lines = [];
    this.layout = new OutlineLayout(this.lines, page);
    this.openLine = null; // the line that inline content is added to
    this.totalSize = 0;
  }

  endLine() {
    this.openLine = null;
  }

  addPart(part, context) {
    if (!this.openLine) {
      this.openLine = { parts: [], size: 0, depth: 0, region: context.region, dialog: context.dialog };
      this.lines.push(this.openLine);
    }
    const { parts } = this.openLine;
    const last = parts.at(-1);
    if (isText(part) && isText(last)) parts[parts.length - 1] += needsSpaceBetween(last, part) ? ` ${part}` : part;
    else parts.push(part);

    let size = CONTROL_MARKUP_CHARS;
    if (isText(part)) size = part.length;
    else if (!part.isContainer) size += part.info.name?.length ?? 0;
    this.openLine.size += size;
    this.totalSize += size;
  }

  addText(rawText, context) {
    if (context.isMuted || this.totalSize > MAX_OUTLINE_CHARS) return;
    const rawLines = context.isPreformatted ? rawText.split('\n') : [rawText];
    rawLines.forEach((rawLine, index) => {
      if (index > 0) this.endLine();
      const text = rawLine.replace(/[\s\u200b\u200e\u200f\ue000-\uf8ff]+/g, ' ');
      // Whitespace does not start a line.
      if (text.trim() || (text && this.openLine)) this.addPart(text, context);
    });
  }

  // Adds text that the page does not show as such, in brackets.
  addRemark(text, context) {
    this.addText(` (${text}) `, context);
  }

  addControl(control, context) {
    if (control.isInOutline) return;
    control.isInOutline = true;
    this.addPart(control, context);
  }

  visit(el, parentContext) {
    if (this.skippedRows.has(el)) return;
    if (el.localName === 'br') {
      this.endLine();
      return;
    }
    const control = this.controlByElement.get(el);
    if (!control && NON_TEXT_TAGS.has(el.localName)) return;
    const style = styleOf(el);
    const display = displayOf(el);
    if (!control && this.isHidden(el, style, display)) return;
    if (this.frames.has(el)) {
      const { region, dialog } = parentContext;
      // The infinite size keeps the placeholder from being joined to other lines.
      this.lines.push({ parts: [], size: Infinity, depth: 0, frame: numberOf(el), region, dialog });
      this.endLine();
      return;
    }
    const context = this.contextOf(el, parentContext);
    if ((display === 'inline' || display === 'contents') && !control?.isContainer) {
      this.readInline(el, control, style, context);
      return;
    }
    const interruptedLine = this.openLine;
    const firstLineIndex = this.lines.length;
    const firstRowIndex = this.layout.rows.length;
    this.endLine();
    this.readContent(el, control, style, context);
    this.endLine();
    this.layout.arrange({ el, control, style, firstLineIndex, firstRowIndex });
    if (display.startsWith('inline')) this.resumeLine(interruptedLine, firstLineIndex, parentContext);
  }

  // Continues the line that an inline block interrupted, if the block made at most one line and that is not a row.
  resumeLine(interruptedLine, firstLineIndex, context) {
    const addedCount = this.lines.length - firstLineIndex;
    if (addedCount === 0) this.openLine = interruptedLine;
    const lastLine = this.lines.at(-1);
    if (addedCount !== 1 || lastLine.series !== undefined || lastLine.frame) return;
    this.openLine = interruptedLine ? joinLines([interruptedLine, this.lines.pop()], ' ') : lastLine;
    this.addPart(' ', context);
  }

  isHidden(el, style, display) {
    if (display === 'contents') return false;
    if (display === 'none' || !isRendered(el)) return true;
    if (display === 'inline' || !isCollapsed(el, this.page.collapsedCache)) return false;
    // Text that is clipped to one pixel is meant for screen readers, and often says what an icon means.
    const isScreenReaderText = style.position === 'absolute' && el.offsetWidth === 1 && !hasNativeControl(el);
    return !isScreenReaderText;
  }

  contextOf(el, parentContext) {
    const dialog = parentContext.dialog || this.page.dialogs.get(el);
    const region = this.regionOf(el, parentContext.region);
    const isMuted = parentContext.isMuted || this.repeatsControl(el);
    const isUnchanged =
      dialog === parentContext.dialog && region === parentContext.region && isMuted === parentContext.isMuted;
    return isUnchanged ? parentContext : { ...parentContext, dialog, region, isMuted };
  }

  regionOf(el, parentRegion) {
    if (parentRegion === 'dialog' || this.page.dialogs.has(el)) return 'dialog';
    if (parentRegion === 'advert' || this.page.adverts.includes(el)) return 'advert';
    return landmarkOf(el) || parentRegion;
  }

  // Returns whether the element is a label that only gives its field's name, or the stand-in of a <select>.
  repeatsControl(el) {
    const field = el.localName === 'label' && this.controlByElement.get(el.control);
    if (field && alphanumerics(field.info.name ?? '') === alphanumerics(visibleText(el, field.el))) return true;
    return this.controlByStandIn.get(el)?.el.localName === 'select';
  }

  readInline(el, control, style, context) {
    const isSpaced =
      !control &&
      el.textContent &&
      (style.marginLeft !== '0px' || style.marginRight !== '0px' || style.paddingLeft !== '0px');
    if (isSpaced) this.addText(' ', context);
    this.readContent(el, control, style, context);
    if (isSpaced) this.addText(' ', context);
  }

  readContent(el, control, style, context) {
    if (this.controlByStandIn.has(el)) this.addControl(this.controlByStandIn.get(el), context);
    if (control) {
      this.addControl(control, context);
      if (isFieldTag(el) || el.isContentEditable) return;
      if (!control.isContainer) {
        this.readTextBesidesName(control, context);
        return;
      }
      if (context.isMuted) context = { ...context, isMuted: false };
    }
    const tag = el.localName;
    const rating = control ? undefined : unlabelledRatingOf(el);
    if (rating !== undefined) this.addRemark(`rated ${rating} of 5`, context);
    else if (tag === 'svg' || tag === 'img' || !(el.firstChild || shadowOf(el))) this.readLabel(el, context);
    else if (tag === 'progress' || tag === 'meter') this.addText(` ${el.value} of ${el.max} `, context);
    else if (el.firstElementChild) this.readChildren(el, context, { isPreformatted: tag === 'pre', mayBeShort: true });
    else this.readLeaf(el, style, context);
  }

  // Reads an element that has no child elements.
  readLeaf(el, style, context) {
    const text = el.textContent;
    const containsWords = hasWords(text);
    if (!containsWords && text.trim()) this.readLabel(el, context);
    if (isIconLigature(el, text, style)) {
      this.addRemark(text.trim(), context);
    } else if (containsWords && style.textDecorationLine.includes('line-through')) {
      this.addText(` ~~${normalizeText(text, MAX_ROW_CHARS)}~~ `, context);
    } else {
      const isPreformatted = el.localName === 'pre' || (text.includes('\n') && style.whiteSpace.startsWith('pre'));
      this.readChildren(el, context, { isPreformatted, mayBeShort: containsWords });
    }
  }

  // Reads the element's child nodes. With `mayBeShort`, very short content such as initials, a bare number or "2d ago"
  // is followed by the element's tooltip, which usually spells it out.
  readChildren(el, parentContext, { isPreformatted, mayBeShort }) {
    const context = isPreformatted ? { ...parentContext, isPreformatted } : parentContext;
    const isClosedDetails = el.localName === 'details' && !el.open;
    const sizeBefore = this.totalSize;
    for (const node of childrenInVisualOrder(el)) {
      if (node.nodeType === ELEMENT_NODE) this.visit(node, context);
      else if (node.nodeType === TEXT_NODE && !isClosedDetails) this.addText(node.data, context);
    }
    for (const control of this.hoverControlsByOpener.get(el) ?? []) this.addControl(control, context);
    if (mayBeShort && this.totalSize - sizeBefore <= MAX_ABBREVIATION_CHARS) this.readLabel(el, context);
  }

  // Adds what a control shows besides its name, such as the count on a button labelled "Cart".
  readTextBesidesName({ el, info }, context) {
    const { name = '', value } = info;
    if (name.length <= MAX_ABBREVIATED_NAME_CHARS && !info.href && hasWords(name) && el.title) {
      this.addRemark(normalizeText(el.title, MAX_TOOLTIP_CHARS), context);
    }
    if (!el.firstElementChild && name === normalizeText(el.textContent)) return;
    const shownText = normalizeText(el.innerText);
    const knownText = alphanumerics(`${name} ${value ?? ''}`);
    const hasNewWord = shownText.split(' ').some((word) => !knownText.includes(alphanumerics(word)));
    if (hasNewWord) this.addText(` ${shownText} `, context);
  }

  // Adds the label, alt text or tooltip of an element that is not a control, unless its text already says the same.
  readLabel(el, context) {
    if (this.controlByElement.has(el)) return;
    const isSvg = el.localName === 'svg';
    const attribute = attr(el, 'aria-label') || attr(el, 'alt') || attr(el, 'title');
    const label = normalizeText(attribute || (isSvg && el.querySelector('title')?.textContent), MAX_TOOLTIP_CHARS);
    if (!hasWords(label)) return;
    if (isSvg || !alphanumerics(el.textContent).includes(alphanumerics(label))) this.addRemark(label, context);
  }
}
