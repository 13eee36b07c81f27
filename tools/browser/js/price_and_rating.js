// Reads an item's price and rating.

const AMOUNT = String.raw`\d(?:[\d.,']|[ \u00a0\u202f](?=\d{3}\b))*`;
const CURRENCY_CODE = String.raw`USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|CZK|Rs\.?|kr\.?|zł|Kč`;
const CURRENCY = String.raw`(?:\p{Sc}|\b(?:${CURRENCY_CODE})(?!\p{L}))`;
// "$1,299.00", "CHF 1'299", "1 299,00 €"
const MONEY = new RegExp(
  String.raw`${CURRENCY}[ \u00a0]?${AMOUNT}|${AMOUNT}[ \u00a0]?${CURRENCY}(?![ \u00a0]?\d)`,
  'u',
);

const RATING_NUMBER = String.raw`(\d+(?:[.,]\d+)?)`;
// "4.5 out of 5", "9/10", "4 stars", "4.5 ★"
const RATING_THEN_SCALE =
  String.raw`(?<![\d/.,])${RATING_NUMBER}\s*(?:(?:out of|of|/)\s*(5|10)(?![\d/])|stars?\b|[★⭐](?![★⭐☆]|\s*\d))`;
// "Rated 4", "Rating: 4.5", "★ 4.5"
const LABEL_THEN_RATING = String.raw`(?:\brat(?:ed|ing)|(?<![★⭐☆])[★⭐]):?\s*${RATING_NUMBER}`;
const RATING_TEXT = new RegExp(`${RATING_THEN_SCALE}|${LABEL_THEN_RATING}`, 'i');
// "stars-4", "rating_45", "rated-4-5"
const RATING_CLASS = /(?:stars?|rating|rated)[-_]*([0-5])(?:[-_.]?(\d))?\b/i;

const MAX_RATING = 5;
const MAX_OLD_PRICE_CHILDREN = 3; // a larger element with such a class holds more than the old price
const MAX_STAR_CHILDREN = 2;

// Returns a node's text without old prices. Superscript cents become decimals: "$12<sup>99</sup>" gives "$12.99".
function textWithoutOldPrice(node) {
  if (node.nodeType === TEXT_NODE) return node.data;
  if (node.nodeType !== ELEMENT_NODE || NON_TEXT_TAGS.has(node.localName) || isOldPrice(node)) return '';
  const style = styleOf(node);
  if (style.display === 'none') return '';
  const text = [...(shadowOf(node) || node).childNodes].map(textWithoutOldPrice).join('');
  if (node.localName === 'sup' && /^\d\d$/.test(text)) return `.${text}`;
  return style.display === 'inline' ? text : `\n${text}\n`;
}

function isOldPrice(el) {
  if (el.childElementCount <= MAX_OLD_PRICE_CHILDREN && hasClassWord(el, 'old_price')) return true;
  return styleOf(el).textDecorationLine.includes('line-through');
}

// Returns the name of the first column whose header has a word of this kind. `cells` maps column names to texts.
const findColumn = (cells, kind) => Object.keys(cells).find((header) => hasWordOfKind(header, kind));

// Returns the item's price as it is written, or undefined. Python parses the number. `parts` are the item's elements.
function findPrice(item, parts, title, cells) {
  const microdata = parts.find((el) => attr(el, 'itemprop') === 'price');
  if (microdata) return attr(microdata, 'content') || normalizeText(microdata.textContent);
  const priceTexts = parts
    .filter((el) => hasClassWord(el, 'price') && isRendered(el) && !el.closest('del,s') && !isOldPrice(el))
    .map((el) => textWithoutOldPrice(el).replace(/\s+/g, ' '));
  const column = findColumn(cells, 'price');
  if (column) priceTexts.push(cells[column]);
  const withCurrency = priceTexts.map((text) => text.match(MONEY)?.[0]).find(Boolean);
  if (withCurrency) return withCurrency;
  const bareNumber = priceTexts.find((text) => /^\s*\d[\d.,\s]*$/.test(text));
  if (bareNumber) return bareNumber;
  if (!MONEY.test(item.textContent)) return undefined;
  // An amount in the title, as in "$50 gift card", is not the price.
  return textWithoutOldPrice(item).replace(title, '').match(MONEY)?.[0];
}

// Returns the rating that a text states, out of five, or undefined.
function parseRating(text) {
  const match = (text || '').match(RATING_TEXT);
  if (!match) return undefined;
  const [, numberBeforeScale, scale, numberAfterLabel] = match;
  const value = parseFloat((numberBeforeScale || numberAfterLabel).replace(',', '.'));
  const rating = scale === '10' ? value / 2 : value;
  return rating <= MAX_RATING ? rating : undefined;
}

// Reads a text that is known to be about a rating. "4,5 (120)" gives 4.5, and "3 reviews" gives undefined.
function parseBareRating(text) {
  const match = (text || '').trim().match(/^\d(?:[.,]\d+)?(?!\d|\s*\p{L})/u);
  if (!match) return undefined;
  const rating = parseFloat(match[0].replace(',', '.'));
  return rating <= MAX_RATING ? rating : undefined;
}

// Returns the rating that a widget shows without text, or undefined. It tries a class such as "three" or "stars-4",
// then the width of a bar, then the number of filled stars.
function ratingFromStars(el) {
  const classWords = classesOf(el).flatMap(splitIdentifier);
  const spelledNumber = WORDS.numbers.findIndex((word) => classWords.includes(word));
  if (spelledNumber >= 0) return spelledNumber;
  const classMatch = (attr(el, 'class') || '').match(RATING_CLASS);
  if (classMatch) return Number(`${classMatch[1]}.${classMatch[2] || 0}`);
  const bar = [el, ...el.children].find((node) => node.style?.width?.endsWith('%'));
  if (bar) return parseFloat(bar.style.width) / (100 / MAX_RATING);
  return countFilledStars([...el.children]);
}

function countFilledStars(stars) {
  if (!stars.length || stars.length > MAX_RATING) return undefined;
  if (stars.some((star) => star.childElementCount > MAX_STAR_CHILDREN || hasWords(star.textContent))) return undefined;
  const wholeStars = stars.filter((star) => !/half/i.test(attr(star, 'class')));
  const halfCount = stars.length - wholeStars.length;
  const filledCount = wholeStars.filter((star) => hasClassWord(star, 'filled')).length;
  const emptyCount = wholeStars.filter((star) => hasClassWord(star, 'empty')).length;
  if (!filledCount && !emptyCount && !halfCount) return undefined;
  // Some widgets mark only the empty stars.
  return (filledCount || wholeStars.length - emptyCount) + halfCount / 2;
}

// Returns the parents that hold nothing but these stars. Such a parent may have no rating class of its own.
function starRows(stars) {
  const holdsOnlyStars = (row) => row.childElementCount > 1 && [...row.children].every((el) => stars.includes(el));
  return stars.map(parentOf).filter(holdsOnlyStars);
}

// Returns the item's rating out of five, or undefined. The most explicit sources are tried first.
function findRating(parts, text, cells) {
  const widgets = parts.filter((el) => hasClassWord(el, 'rating'));
  const firstRating = (elements, read) => elements.map(read).find((rating) => rating !== undefined);
  const fromData = (el) => {
    const isMicrodata = attr(el, 'itemprop') === 'ratingValue';
    return parseBareRating(isMicrodata ? attr(el, 'content') || el.textContent : attr(el, 'data-rating'));
  };
  const fromLabel = (el) => parseRating(attr(el, 'aria-label') || attr(el, 'title') || attr(el, 'alt'));
  const fromText = (el) => parseRating(el.textContent) ?? parseBareRating(el.textContent.replace(/[★⭐☆]/g, ''));
  return (
    firstRating(parts, fromData) ??
    firstRating(parts, fromLabel) ??
    firstRating(widgets, fromText) ??
    parseBareRating(cells[findColumn(cells, 'rating')]) ??
    parseRating(text) ??
    firstRating(widgets, ratingFromStars) ??
    firstRating(starRows(widgets), ratingFromStars) ??
    countStarGlyphs(text)
  );
}

// "★★★☆☆" -> 3
const countStarGlyphs = (text) => text.match(/[★⭐][★⭐☆\ufe0f]*/)?.[0].match(/[★⭐]/g).length;
