// Reads what concerns the page as a whole: its text, main heading, alerts and CAPTCHA.

const MAX_TEXT_CHARS = 60000;
const MAX_ALERTS = 8;
const MAX_ALERT_CHARS = 400;
const MAX_BADGE_WIDTH_PX = 120;
const CAPTCHA_WIDGETS = '[data-sitekey],[id*=captcha i],[class*=captcha i],iframe[src*=captcha i],img[src*=captcha i]';

// The fields that failed the browser's own validation since the action began. Its bubble is not in the DOM.
const invalidFields = new Set();
window.addEventListener('invalid', (event) => invalidFields.add(event.target), true);

// Returns the frame's visible text, followed by that of its shadow roots, without adverts.
function pageText(shadowRoots, adverts) {
  const shadowTexts = shadowRoots
    .flatMap((root) => [...root.children])
    .filter((el) => el.innerText && isRendered(el))
    .map((el) => el.innerText);
  let text = [document.body?.innerText ?? document.documentElement?.textContent ?? '', ...shadowTexts].join('\n');
  for (const advert of adverts) {
    const advertText = isRendered(advert) && advert.innerText?.trim();
    // If the same words occur twice, it is unclear which of them are the advert's.
    if (advertText && text.indexOf(advertText) === text.lastIndexOf(advertText)) text = text.replace(advertText, '');
  }
  return text
    .slice(0, 2 * MAX_TEXT_CHARS)
    .replace(/[ \t\u00a0]+/g, ' ')
    .replace(/ ?\n\s*/g, '\n')
    .trim()
    .slice(0, MAX_TEXT_CHARS);
}

function mainHeadingText() {
  for (const selector of ['main h1', 'h1', 'h2,[role=heading]']) {
    const heading = [...document.querySelectorAll(selector)].find((el) => isRendered(el) && hasWords(el.innerText));
    if (heading) return normalizeText(heading.innerText);
  }
  return '';
}

// Returns the texts of validation errors, and then of visible messages such as toasts.
function findAlerts(allElements, page) {
  const alerts = [];
  for (const el of allElements) {
    const isDeclared =
      /^(alert|status|alertdialog)$/.test(attr(el, 'role')) || /^(polite|assertive)$/.test(attr(el, 'aria-live'));
    if (!isDeclared && !(el.hasAttribute('class') && classEndsWith(el, 'alert'))) continue;
    if (page.roles.has(el) || !isRendered(el) || alerts.some((alert) => alert.el.contains(el))) continue;
    if (el.querySelector('input:not([type=hidden]),select,h1')) continue;
    // The cross is the message's close button.
    const text = normalizeText(el.innerText, MAX_ALERT_CHARS + 1).replace(/^[×✕] ?| ?[×✕]$/g, '');
    if (!hasWords(text) || text.length > MAX_ALERT_CHARS) continue;
    if (isDeclared || !isBadge(el, text)) alerts.push({ el, text });
  }
  const validationErrors = [...invalidFields]
    .filter((field) => field.isConnected && field.validationMessage)
    .map((field) => `${nameOf(field)}: ${field.validationMessage}`);
  return [...new Set([...validationErrors, ...alerts.map((alert) => alert.text)])].slice(0, MAX_ALERTS);
}

// A status badge in a row takes its colour from the same classes as a message, such as "success".
function isBadge(el, text) {
  return !text.includes(' ') && el.offsetWidth < MAX_BADGE_WIDTH_PX && !isFloating(el) && !isFloating(parentOf(el));
}

// Returns 'answered', 'shown' or null.
function captchaState() {
  // The common CAPTCHA services put the answer in a field such as "g-recaptcha-response".
  if ([...document.querySelectorAll('[name$="-response"]')].some((field) => field.value)) return 'answered';
  // An invisible CAPTCHA asks nothing, and shows only a fixed badge.
  const isFixed = (el) => Boolean(el) && (styleOf(el).position === 'fixed' || isFixed(el.parentElement));
  const isChallenge = (el) =>
    !el.matches('html,body,a,button,p,span,small') &&
    isRendered(el) &&
    boxOf(el)?.height >= MIN_FRAME_PX &&
    !isFixed(el);
  return [...document.querySelectorAll(CAPTCHA_WIDGETS)].some(isChallenge) ? 'shown' : null;
}
