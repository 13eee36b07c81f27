// Shows the view that the address names, and keeps it current.

import { make, patch } from "./dom.js";
import { get, Offline } from "./server.js";

const RETRY_MS = 2000;
const TOAST_MS = 6000;
const main = document.getElementById("view");
const [offline, toast, announcer] = ["offline", "toast", "announcer"].map((id) => document.getElementById(id));
const attended = new WeakSet();
let latest = 0;
let shownPath = null;
let pollTimer;
let toastTimer;

const route = () => (location.hash.startsWith("#/") ? location.hash.slice(1) : "/");

export function go(target, { replace = false } = {}) {
  if (target !== route()) history[replace ? "replaceState" : "pushState"](null, "", `#${target}`);
  return refresh();
}

export async function refresh() {
  clearTimeout(pollTimer);
  const turn = ++latest;
  const path = route().split("?")[0];
  main.setAttribute("aria-busy", "true");
  const got = await get(`/view${route()}`).catch((error) => error);
  if (turn !== latest) return;
  main.removeAttribute("aria-busy");
  offline.hidden = !(got instanceof Offline);
  if (got instanceof Offline) {
    if (offline.textContent !== got.message) offline.textContent = got.message;
    pollTimer = setTimeout(refresh, RETRY_MS);
    return;
  }
  const hadFocus = main.contains(document.activeElement);
  if (got instanceof Error) main.replaceChildren(failure(got.message));
  else patch(main, got);

  const { title, poll, announce = "" } = main.firstElementChild.dataset;
  document.title = `${title ?? "Not shown"} · asusual`;
  if (announcer.textContent !== announce) announcer.textContent = announce;
  if (poll) pollTimer = setTimeout(refresh, Number(poll));
  if (path !== shownPath) arrive(path);
  else if (hadFocus && !main.contains(document.activeElement)) focusTitle();
  // A question takes the focus once, and never on its button: a stray key must not approve anything.
  const asking = main.querySelector("[data-attend]");
  if (asking && !attended.has(asking)) {
    attended.add(asking);
    asking.focus();
  }
}

const focusTitle = () => document.getElementById("title").focus({ preventScroll: true });

function arrive(path) {
  shownPath = path;
  for (const link of document.querySelectorAll(".top a:not(.brand)")) {
    link.ariaCurrent = link.hash === `#/${path.split("/")[1]}` ? "page" : null;
  }
  scrollTo(0, 0);
  focusTitle();
  main.querySelector("[data-focus]")?.focus();
}

function failure(message) {
  return make(
    "div",
    { className: "narrow empty" },
    make("h1", { id: "title", tabIndex: -1 }, "That cannot be shown"),
    make("p", {}, message),
    make("a", { className: "button", href: "#/" }, "Back to the start"),
  );
}

/** A line at the foot of the window. One with a button stays until it is replaced or closed. */
export function say(message, ...buttons) {
  clearTimeout(toastTimer);
  const clear = () => toast.replaceChildren();
  const close = make("button", { className: "quiet", onclick: clear }, "Close");
  toast.replaceChildren(make("span", {}, message), ...buttons, close);
  if (buttons.length) buttons[0].focus();
  else toastTimer = setTimeout(clear, TOAST_MS + 40 * message.length);
}
