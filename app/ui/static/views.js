// Renders the view that the URL's fragment names, and keeps it up to date.
//
// A view's root element may have:
//   data-title       the document's title
//   data-poll        milliseconds until the next refresh
//   data-announce    text for screen readers
// An element inside it may have:
//   data-focus       it is focused when the user navigates to the view
//   data-focus-once  it is focused when it first appears

import { createElement, patch } from "./dom.js";
import { get, OfflineError } from "./api.js";

const RETRY_MS = 2000;
const TOAST_MS = 6000;
const TOAST_MS_PER_CHARACTER = 40;
const main = document.getElementById("view");
const offlineBanner = document.getElementById("offline");
const toast = document.getElementById("toast");
const announcer = document.getElementById("announcer");
const focusedOnce = new WeakSet();
let latestRequestId = 0;
let shownPath = null;
let pollTimer;
let toastTimer;

const currentRoute = () => (location.hash.startsWith("#/") ? location.hash.slice(1) : "/");

export function navigate(target, { replace = false } = {}) {
  if (target !== currentRoute()) history[replace ? "replaceState" : "pushState"](null, "", `#${target}`);
  return refresh();
}

/** Fetches the current view and patches it into the document. */
export async function refresh() {
  clearTimeout(pollTimer);
  const requestId = ++latestRequestId;
  const path = currentRoute().split("?")[0];
  main.setAttribute("aria-busy", "true");
  const result = await get(`/view${currentRoute()}`).catch((error) => error);
  if (requestId !== latestRequestId) return; // A later refresh has superseded this one.
  main.removeAttribute("aria-busy");
  offlineBanner.hidden = !(result instanceof OfflineError);
  if (result instanceof OfflineError) {
    if (offlineBanner.textContent !== result.message) offlineBanner.textContent = result.message;
    pollTimer = setTimeout(refresh, RETRY_MS);
    return;
  }
  const hadFocus = main.contains(document.activeElement);
  if (result instanceof Error) main.replaceChildren(createErrorView(result.message));
  else patch(main, result);

  const { title, poll, announce = "" } = main.firstElementChild.dataset;
  document.title = `${title ?? "Not shown"} · asusual`;
  if (announcer.textContent !== announce) announcer.textContent = announce;
  if (poll) pollTimer = setTimeout(refresh, Number(poll));
  if (path !== shownPath) onNavigate(path);
  else if (hadFocus && !main.contains(document.activeElement)) focusTitle();
  // The form is focused rather than its button, so that a stray key press cannot approve anything.
  const prompt = main.querySelector("[data-focus-once]");
  if (prompt && !focusedOnce.has(prompt)) {
    focusedOnce.add(prompt);
    prompt.focus();
  }
}

const focusTitle = () => document.getElementById("title").focus({ preventScroll: true });

function onNavigate(path) {
  shownPath = path;
  for (const link of document.querySelectorAll(".top a:not(.brand)")) {
    link.ariaCurrent = link.hash === `#/${path.split("/")[1]}` ? "page" : null;
  }
  scrollTo(0, 0);
  focusTitle();
  main.querySelector("[data-focus]")?.focus();
}

function createErrorView(message) {
  return createElement(
    "div",
    { className: "narrow empty" },
    createElement("h1", { id: "title", tabIndex: -1 }, "That cannot be shown"),
    createElement("p", {}, message),
    createElement("a", { className: "button", href: "#/" }, "Back to the start"),
  );
}

/** Shows a message at the bottom of the window. With buttons, it stays until it is replaced or closed. */
export function showToast(message, ...buttons) {
  clearTimeout(toastTimer);
  const clear = () => toast.replaceChildren();
  const close = createElement("button", { className: "quiet", onclick: clear }, "Close");
  toast.replaceChildren(createElement("span", {}, message), ...buttons, close);
  if (buttons.length) buttons[0].focus();
  else toastTimer = setTimeout(clear, TOAST_MS + TOAST_MS_PER_CHARACTER * message.length);
}
