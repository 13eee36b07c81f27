// Finds the dialogs that lie in front of the page, whether or not the markup declares them.

// Returns a map from each dialog's element to 'modal' if the rest of the page cannot be used, or else to 'open'.
function findDialogs(allElements, controls, page) {
  const { overlay } = page.viewport;
  const isModal = Boolean(overlay) && isModalOverlay(overlay, controls);
  const dialogs = new Map();
  for (const el of allElements) {
    const isDeclared = isDeclaredDialog(el);
    if (!isDeclared && !isModal) continue;
    if ([...dialogs.keys()].some((dialog) => isInside(el, dialog))) continue;
    const isDialog =
      (isModal && (el === overlay || floatsOverOverlay(el, overlay))) ||
      (isDeclared && boxOf(el) && !isCollapsed(el, page.collapsedCache) && (!isModal || isOnTop(el)));
    if (isDialog) dialogs.set(el, isModal ? 'modal' : 'open');
  }
  return dialogs;
}

function isDeclaredDialog(el) {
  if (el.localName === 'dialog') return true;
  return (el.hasAttribute('role') || el.hasAttribute('aria-modal')) && landmarkOf(el) === 'dialog';
}

// An overlay may be just the fixed layout of an app. It is modal if it says so, or covers a control in the viewport.
function isModalOverlay(overlay, controls) {
  if (overlay.matches('dialog,[aria-modal=true]') || overlay.querySelector('[aria-modal=true]')) return true;
  return controls.some((control) => {
    if (!control.isCovered || isInside(control.target, overlay)) return false;
    const box = boxOf(control.target);
    return box.top < innerHeight && box.bottom > 0;
  });
}

// Returns whether nothing covers the element's centre, or the nearest point above or below it in the viewport.
function isOnTop(el) {
  const box = boxOf(el);
  if (!box) return false;
  const { x, y } = centreOf(box);
  return isInside(deepElementFromPoint(x, Math.max(0, Math.min(y, innerHeight - 1))), el);
}

// Returns whether the element is a box in front of a backdrop that does not contain it.
function floatsOverOverlay(el, overlay) {
  if (!isFloating(el) || isInside(overlay, el) || !isOnTop(el)) return false;
  const { x, y } = centreOf(boxOf(el));
  return document.elementsFromPoint(x, Math.min(y, innerHeight - 1)).includes(overlay);
}

const firstLineOf = (el) => el?.innerText?.trim().split('\n')[0];

function dialogTitleOf(dialog) {
  const label = sectionLabelOf(dialog);
  if (label) return label;
  const heading = [...dialog.querySelectorAll(HEADINGS)].find(isRendered);
  return normalizeText(heading?.innerText || firstLineOf(dialog));
}
