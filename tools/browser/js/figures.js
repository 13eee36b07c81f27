// Reads a result's price and rating.

const AMOUNT = String.raw`\d(?:[\d.,']|[ \u00a0\u202f](?=\d{3}\b))*`;
const CURRENCY = String.raw`(?:\p{Sc}|\b(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|CZK|Rs\.?|kr\.?|zł|Kč)(?!\p{L}))`;
const MONEY = new RegExp(String.raw`${CURRENCY}[ \u00a0]?${AMOUNT}|${AMOUNT}[ \u00a0]?${CURRENCY}(?![ \u00a0]?\d)`, 'u');
const SCORE = String.raw`(\d+(?:[.,]\d+)?)`;
const RATED = new RegExp(String.raw`(?<![\d/.,])${SCORE}\s*(?:(?:out of|of|/)\s*(5|10)(?![\d/])|stars?\b|[★⭐](?![★⭐☆]|\s*\d))|(?:\brat(?:ed|ing)|(?<![★⭐☆])[★⭐]):?\s*${SCORE}`, 'i');

// Text without what is struck through: the price that was.
function liveText(el) {
  if (el.nodeType === 3) return el.data;
  if (el.nodeType !== 1 || UNREAD.has(el.localName) || isFormer(el)) return '';
  const style = styleOf(el);
  if (style.display === 'none') return '';
  const text = [...(shadowOf(el) || el).childNodes].map(liveText).join('');
  if (el.localName === 'sup' && /^\d\d$/.test(text)) return `.${text}`;
  return style.display === 'inline' ? text : `\n${text}\n`;
}
const isFormer = (el) => (el.childElementCount < 4 && marked(el, 'old_price')) || styleOf(el).textDecorationLine.includes('line-through');

// As it is written; Python reads the number.
function priceIn(item, inside, title, cells) {
  const stated = inside.find((el) => attr(el, 'itemprop') === 'price');
  if (stated) return attr(stated, 'content') || tidy(stated.textContent);
  const tagged = inside.filter((el) => marked(el, 'price') && rendered(el) && !el.closest('del,s') && !isFormer(el));
  const texts = tagged.map((el) => liveText(el).replace(/\s+/g, ' '));
  const column = Object.keys(cells).find((header) => split(header).some((word) => KINDS.price.has(word)));
  if (column) texts.push(cells[column]);
  const found = texts.map((text) => text.match(MONEY)?.[0]).find(Boolean) || texts.find((text) => /^\s*\d[\d.,\s]*$/.test(text));
  return found || (MONEY.test(item.textContent) ? liveText(item).replace(title, '').match(MONEY)?.[0] : undefined);
}

// Out of five.
function scoreIn(text) {
  const found = (text || '').match(RATED);
  if (!found) return undefined;
  const score = parseFloat((found[1] || found[3]).replace(',', '.')) / (found[2] === '10' ? 2 : 1);
  return score <= 5 ? score : undefined;
}

function bareScore(text) {
  const score = parseFloat((text || '').trim().match(/^\d(?:[.,]\d+)?(?!\d|\s*\p{L})/u)?.[0].replace(',', '.'));
  return score <= 5 ? score : undefined;
}

function drawnScore(el) {
  const words = classesOf(el).flatMap(split);
  const spelled = WORDS.numbers.findIndex((number) => words.includes(number));
  if (spelled >= 0) return spelled;
  const numbered = (attr(el, 'class') || '').match(/(?:stars?|rating|rated)[-_]*([0-5])(?:[-_.]?(\d))?\b/i);
  if (numbered) return Number(`${numbered[1]}.${numbered[2] || 0}`);
  const bar = [el, ...el.children].find((node) => node.style?.width?.endsWith('%'));
  if (bar) return parseFloat(bar.style.width) / 20;
  const stars = [...el.children];
  if (stars.length < 1 || stars.length > 5 || stars.some((star) => star.childElementCount > 2 || hasWords(star.textContent))) return undefined;
  const halves = stars.filter((star) => /half/i.test(attr(star, 'class')));
  const whole = stars.filter((star) => !halves.includes(star));
  const filled = whole.filter((star) => marked(star, 'filled')).length, empty = whole.filter((star) => marked(star, 'empty')).length;
  return filled || empty || halves.length ? (filled || whole.length - empty) + halves.length / 2 : undefined;
}

// What holds nothing but stars, though it has no such class itself.
const rowsOf = (stars) => stars.map(parentOf).filter((row) => row.childElementCount > 1 && [...row.children].every((star) => stars.includes(star)));

function ratingIn(inside, text, cells) {
  const tagged = inside.filter((el) => marked(el, 'rating'));
  const column = Object.keys(cells).find((header) => split(header).some((word) => KINDS.rating.has(word)));
  const first = (nodes, read) => nodes.map(read).find((score) => score !== undefined);
  const glyphs = text.match(/[★⭐][★⭐☆\ufe0f]*/)?.[0].match(/[★⭐]/g).length;
  return (
    first(inside, (el) => bareScore(attr(el, 'itemprop') === 'ratingValue' ? attr(el, 'content') || el.textContent : attr(el, 'data-rating'))) ??
    first(inside, (el) => scoreIn(attr(el, 'aria-label') || attr(el, 'title') || attr(el, 'alt'))) ??
    first(tagged, (el) => scoreIn(el.textContent) ?? bareScore(el.textContent.replace(/[★⭐☆]/g, ''))) ??
    bareScore(cells[column]) ?? scoreIn(text) ?? first(tagged, drawnScore) ?? first(rowsOf(tagged), drawnScore) ?? glyphs
  );
}
