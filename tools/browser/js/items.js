// Finds the page's main list of results: the largest run of like things that each have a title and say more than it.

const MOST_ITEMS = 200;
const LONGEST_ITEM_TEXT = 500;
const SAMPLE = 6; // members looked at to judge a list
const PLAIN_TITLE_WORDS = 3; // a list of bare links is results only if they read like titles, not like a menu
const SEARCH_BOX = 'input[type=search],input[name=q]:not([type=hidden],[type=number]),[role=search]';
const NOT_ITEMS = new Set(['td', 'th', 'option', 'br', 'hr', 'img', 'svg', 'input', 'label', 'span', 'i', 'b', 'dt', 'form', 'cellset', 'thead', 'nav', 'aside', 'main', 'header', 'footer']);

// Alike by tag and first class; a grid cut into rows is still one list.
function candidateLists(all) {
  const shape = (el) => `${el.localName}.${el.matches('li,tr,[role=row]') ? '' : (classesOf(el)[0] || '').replace(/\d+/g, '')}`;
  const lists = new Map();
  for (const el of all) {
    const parent = parentOf(el);
    if (NOT_ITEMS.has(el.localName) || !parent) continue;
    const isRow = parent.localName === 'div' && [parent.previousElementSibling, parent.nextElementSibling].some((row) =>
      row && attr(row, 'class') && attr(row, 'class') === attr(parent, 'class') && row.firstElementChild && shape(row.firstElementChild) === shape(el));
    const home = isRow && classesOf(el).length && parent.firstElementChild && shape(parent.firstElementChild) === shape(parent.lastElementChild) ? parentOf(parent) : parent;
    if (!lists.has(home)) lists.set(home, new Map());
    const key = `${home === parent ? '' : '>'}${shape(el)}`, alike = lists.get(home);
    if (alike.has(key)) alike.get(key).push(el);
    else alike.set(key, [el]);
  }
  return [...lists.values()].flatMap((alike) => [...alike.values()]);
}

const partsOf = (item) => [item, ...(shadowOf(item) || item).querySelectorAll('*')];
function textOf(item) {
  if (attr(item, 'role') === 'row') return cellsOf(item).map((cell) => cell.innerText).join('\t');
  return shadowOf(item) ? liveText(item) : item.innerText || '';
}
const cellsOf = (row) => [...(row.cells || row.querySelectorAll('[role=cell],[role=gridcell],[role=columnheader],[role=rowheader]'))];

// The element that names a result, and the control that opens it.
function titleOf(item, inside, page) {
  const links = inside.filter((el) => page.roles.get(el) === 'link' && rendered(el));
  const heading = inside.find((el) => el.matches(HEADINGS) && hasWords(el.textContent) && rendered(el)) ||
    inside.find((el) => el !== item && (attr(el, 'itemprop') === 'name' || isA(el, 'title')) && hasWords(el.textContent) && rendered(el));
  const worded = links.filter((link) => /\p{L}/u.test(link.textContent));
  const longest = item.matches('tr,[role=row]') ? worded.find((link) => tidy(link.textContent).length > 3) :
    worded.reduce((best, link) => (tidy(link.textContent).length > tidy(best.textContent).length * 1.5 ? link : best), worded[0]);
  const own = heading && (links.find((link) => heading.contains(link) && hasWords(link.textContent)) || links.find((link) => link.contains(heading)));
  const around = item.parentElement?.closest('a[href]');
  const pressed = inside.find((el) => page.roles.has(el) && (el === item || (heading ? el.contains(heading) || heading.contains(el) : lettersIn([el]) * 1.5 > lettersIn([item]) && hasLetters(el.textContent))));
  const link = own || (heading ? links.find((one) => one.querySelector('img') && leadsAway(one)) || links.find(leadsAway) : longest || links[0]) || around;
  const label = heading ? (own && heading.contains(own) ? own : heading) : longest;
  return { label, headed: Boolean(heading), opener: own || pressed || link };
}

function isChrome(list, page) {
  for (let el = list[0], depth = 0; el && el !== document.body; el = parentOf(el), depth++) {
    const landmark = landmarkOf(el);
    if (landmark === 'main') return false;
    if (landmark && landmark !== 'dialog' && landmark !== 'search') return true;
    if (/^(menu|menubar|tablist|listbox|toolbar|radiogroup)$/.test(attr(el, 'role')) || el.localName === 'thead') return true;
    if (depth < 4 && marked(el, 'navigation') && !el.querySelector('h1')) return true;
    if (depth > 0 && page.roles.has(el) && roleOf(el)) return true;
  }
  return false;
}

const lettersIn = (nodes) => nodes.reduce((sum, el) => sum + el.textContent.replace(/\P{L}/gu, '').length, 0);

// How much one member looks like a result, from 0 to about 5.
function likeness(item, page) {
  const inside = partsOf(item);
  if (inside.length > 400 || inside.some((el) => el.localName === 'h1' && page.headings === 1)) return 0;
  if (inside.some((el) => el.matches(`${SEARCH_BOX},thead`))) return 0;
  const text = tidy(textOf(item), 2000);
  const { label, headed, opener } = titleOf(item, inside, page);
  const title = label ? tidy(label.textContent) : '';
  const row = item.matches('tr,[role=row]');
  if (!/\p{L}/u.test(text) || (row && !item.querySelector('td,[role=cell],[role=gridcell]'))) return 0;
  const controls = inside.filter((el) => page.roles.has(el) && rendered(el));
  const rest = text.replace(title, ''), priced = MONEY.test(rest);
  const inControls = controls.reduce((sum, el) => sum + (el === opener || el === item ? 0 : tidy(el.labels?.[0]?.textContent ?? el.textContent).length), 0);
  const ticks = controls.filter((el) => TICKED.has(page.roles.get(el))).length;
  // A form laid out as a table.
  if (row && item.querySelector('select,input[type=text]') && !priced && (item.querySelector('th') || !columnsOf(item).length)) return 0;
  if (row && item.closest('tfoot')) return 0;
  if (row) return item.children.length < 3 && (item.querySelector('th') || !(opener || columnsOf(item).length)) ? 0 : 1 + Boolean(opener) + priced;
  // A panel of filters: a heading over nothing but controls.
  if (ticks > 1 || (ticks && !opener) || (!opener?.matches('a[href]') && inControls * 2 > rest.length && !priced)) return 0;
  if (headed && opener && !opener.contains(label) && !label.contains(opener) && controls.length > 2 && inControls * 1.5 > rest.length) return 0;
  const pictured = inside.some((el) => el.localName === 'img' && el.width > 40);
  const listed = controls.filter((el) => el.closest('li,dd') !== item && item.contains(el.closest('li,dd')));
  if (headed && !pictured && !label.closest('a[href]') && listed.length > 1 && listed.includes(opener || listed[0]) && lettersIn(listed) * 2 > lettersIn([item]) - lettersIn([label])) return 0;
  const saysMore = /\p{L}{2}/u.test(rest);
  if (!label) return priced && saysMore && inside.length > 2 ? 1 + pictured : opener === item && inside.length > 3 && text.length > 20 ? 0.5 : 0;
  if (!opener && !priced && !pictured && !item.matches('li,article,[role=listitem]') && !marked(item, 'result')) return 0;
  if (!saysMore && !priced && !pictured && !item.querySelector(HEADINGS)) return title.split(' ').length >= PLAIN_TITLE_WORDS && !MONEY.test(title) && !/^\d/.test(title) ? 0.3 : 0;
  if (item.localName === 'p' && !text.startsWith(title)) return 0;
  return 0.5 + Boolean(opener) + headed + 1.5 * priced + 0.5 * pictured;
}

// One thing alone is a list only if the markup says so.
function isListOfOne(item) {
  if (item.matches('tr,[role=row]')) return columnsOf(item).length > 0;
  return item.matches('li,article,[role=listitem]') || isA(item, 'result') || isCalledResult(item) || /list/i.test(`${attr(parentOf(item), 'id')} ${attr(parentOf(item), 'class')}`);
}

const isCalledResult = (item) => [item, parentOf(item)].some((el) => marked(el, 'search_results') || split(attr(el, 'id') || '').some((word) => KINDS.search_results.has(word)));

// A section with a heading and a link somewhere below it is not a result.
function opensByTitle(item, page) {
  const { label, opener } = titleOf(item, partsOf(item), page);
  return Boolean(opener) && (!label || opener.contains(label) || label.contains(opener));
}

function weigh(members, page) {
  if (members.length === 1 && !isListOfOne(members[0])) return null;
  if (isChrome(members, page)) return null;
  const shown = members.slice(0, MOST_ITEMS * 2).filter((el) => el.textContent.trim() !== '' || shadowOf(el)).filter(boxOf);
  const sample = shown.slice(0, SAMPLE), scores = sample.map((item) => likeness(item, page));
  const good = scores.filter(Boolean);
  if (good.length * 2 <= sample.length - (sample[0]?.matches('tr') ? 1 : 0) || !good.length) return null;
  const mean = good.reduce((sum, score) => sum + score) / good.length;
  if (shown.length === 1 && mean < (shown[0].matches('tr,[role=row]') ? 1 : isCalledResult(shown[0]) ? 1.5 : 2.5)) return null;
  if (shown.length === 1 && !shown[0].matches('tr,li,article,[role=row]') && !isA(shown[0], 'single_result') && !opensByTitle(shown[0], page)) return null;
  let aside = false;
  for (let el = shown[0], depth = 0; el && depth < 5; el = parentOf(el), depth++) aside ||= isA(el, 'secondary') && !el.querySelector('h1');
  const places = shown.slice(0, 50).map(boxOf);
  // The columns of a layout are alike in markup, but not in width.
  const widths = places.map((box) => box.width);
  if (places.length < 4 && !shown[0].matches('li,a') && Math.min(...widths) < 0.7 * Math.max(...widths)) return null;
  const width = Math.max(...places.map((box) => box.right)) - Math.min(...places.map((box) => box.left));
  const parent = boxOf(parentOf(shown[0]));
  // A table with headers is only as wide as its text.
  const breadth = Math.max(Math.min(1, Math.max(width, parent?.width || 0) / innerWidth / 0.45) ** 2, columnsOf(shown.at(-1)).length > 2 ? 0.15 : 0);
  return { members: shown, weight: mean * mean * Math.sqrt(Math.min(shown.length, 30)) * breadth * (aside ? 0.2 : 1) };
}

function columnsOf(item) {
  const table = item.matches('tr,[role=row]') && item.closest('table,[role=table],[role=grid],[role=treegrid]');
  const head = table && [...table.querySelectorAll('tr,[role=row]')].slice(0, 3).find((row) => row !== item && !row.closest('tfoot') && row.querySelectorAll('th,[role=columnheader]').length > 1);
  return head ? cellsOf(head).flatMap((cell) => Array(cell.colSpan || 1).fill(columnName(cell))) : [];
}

function readItem(item, columns, page) {
  const inside = partsOf(item), lines = textOf(item);
  const { label, opener } = titleOf(item, inside, page);
  const cells = {};
  const row = columns.length ? cellsOf(item).flatMap((cell) => Array(cell.colSpan || 1).fill(cell)) : [];
  columns.forEach((header, index) => {
    if (header && row[index]) cells[header] ??= tidy(row[index].innerText);
  });
  const named = Object.keys(cells).find((header) => split(header).some((word) => KINDS.title.has(word)));
  const firstLine = lines.split(/[\n\t]/).find((line) => /\p{L}{2}/u.test(line));
  let title = cells[named] || (label ? tidy(label.innerText ?? label.textContent) : '') || tidy(firstLine);
  // A title cut short for the card is often whole in its tooltip.
  const whole = tidy(label && (attr(label, 'title') || attr(opener || label, 'title')));
  if (/(…|\.\.\.)$/.test(title) && whole.length > title.length - 3) title = whole;
  const text = tidy(lines, LONGEST_ITEM_TEXT);
  return {
    node: item, inside, opener, title, text, cells,
    href: opener && typeof opener.href === 'string' && leadsAway(opener) ? opener.href : undefined,
    price: priceIn(item, inside, title, cells),
    rating: ratingIn(inside, text.replace(title, ''), cells),
  };
}

function findItems(all, page) {
  const lists = candidateLists(all).map((members) => weigh(members, page)).filter(Boolean);
  // A section that holds a list is not a rival to it.
  const holds = (outer, inner) => inner.members.length > 1 && inner.weight * 2 > outer.weight && outer.members.some((member) => member !== inner.members[0] && within(inner.members[0], member));
  const ranked = lists.sort((a, b) => b.weight - a.weight).slice(0, 12);
  const best = ranked.find((list) => !ranked.some((other) => other !== list && holds(list, other)));
  if (!best || best.weight < 0.1) return [];
  const members = best.members.slice(0, MOST_ITEMS).filter((item) => likeness(item, page) > 0 || (best.members.length > 2 && item.querySelector('a[href]') && !item.querySelector('th')));
  // A grid that recycles its rows places them by style, in any order.
  if (members.every((item) => item.matches('[role=row]:not(tr)'))) members.sort((a, b) => boxOf(a).top - boxOf(b).top);
  const columns = members.length ? columnsOf(members[0]) : [];
  return members.map((item) => readItem(item, columns, page)).filter((item) => item.title);
}
