// Searches the page's style rules, for what computed styles cannot show. Cross-origin sheets cannot be read.

// By style sheet: {ruleCount, selectorsByPredicate}. An entry is dropped when the number of rules changes.
const selectorCache = new WeakMap();

// Returns the selectors of the rules for which `predicate(selector, style)` is true. The predicate is a cache key, so
// pass the same function each time.
function selectorsWhere(predicate) {
  return [...document.styleSheets].flatMap((sheet) => {
    const rules = tryRead(() => sheet.cssRules) ?? [];
    if (selectorCache.get(sheet)?.ruleCount !== rules.length) {
      selectorCache.set(sheet, { ruleCount: rules.length, selectorsByPredicate: new Map() });
    }
    const { selectorsByPredicate } = selectorCache.get(sheet);
    if (!selectorsByPredicate.has(predicate)) selectorsByPredicate.set(predicate, searchRules(rules, predicate));
    return selectorsByPredicate.get(predicate);
  });
}

function searchRules(rules, predicate, parentSelector) {
  return [...rules].flatMap((rule) => {
    const selector = resolveNestedSelector(rule.selectorText, parentSelector);
    const nested = rule.cssRules?.length ? searchRules(rule.cssRules, predicate, selector) : [];
    return selector && rule.style && predicate(selector, rule.style) ? [selector, ...nested] : nested;
  });
}

// "& > a" inside "li" gives "li > a". Declarations under a nested @media have no selector, and use their parent's.
function resolveNestedSelector(selector, parentSelector) {
  if (!selector || !parentSelector) return selector || parentSelector;
  return selector.replaceAll('&', parentSelector.includes(',') ? `:is(${parentSelector})` : parentSelector);
}
