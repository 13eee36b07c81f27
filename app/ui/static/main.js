// The entry point. It handles forms, <details> sections, links and dropped files for every view.
//
// Templates opt in with these attributes:
//   data-load     on <details>: the path from which its content is fetched when it is opened
//   data-show     on a link: the id of an element to focus and scroll to
//   data-replace  on a link: navigate without adding an entry to the browser's history
//   data-repeats  on an input: typing in the last one adds another

import { createElement, patch } from "./dom.js";
import { get, post, upload } from "./api.js";
import { navigate, refresh, showToast } from "./views.js";

/** Acts on a `FormResponse` (see forms.py). */
async function handleFormResponse({ token, redirect, message, undo }) {
  if (token) return location.assign(`/?token=${token}`);
  if (redirect) await navigate(redirect);
  else await refresh();
  if (!message) return;
  if (!undo) return showToast(message);
  const [path, fields] = undo;
  const onclick = () => post(path, fields).then(handleFormResponse, (error) => showToast(error.message));
  showToast(message, createElement("button", { onclick }, "Undo"));
}

/** Shows the message inside the form, or in a toast if the form is gone or has no room for it. */
function showFormError(form, message) {
  if (!form.isConnected || !form.matches(".card, .fields, .search")) return showToast(message);
  const paragraph = createElement("p", { className: "error", role: "alert" }, message);
  paragraph.dataset.formError = "";
  form.append(paragraph);
}

function closeDetails(details) {
  details.open = false;
  details.querySelector("summary").focus();
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const action = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const fields = Object.fromEntries(new FormData(form, event.submitter));
  if (action.startsWith("#")) {
    // A search form navigates to a view and posts nothing.
    await navigate(`${action.slice(1)}?${new URLSearchParams(fields)}`);
    form.reset();
    return;
  }
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  form.querySelector("[data-form-error]")?.remove();
  try {
    const response = await post(action, fields);
    const details = form.closest("details");
    if (details) closeDetails(details);
    await handleFormResponse(response);
    form.reset();
  } catch (error) {
    await refresh();
    showFormError(form, error.message);
  } finally {
    form.ariaBusy = null;
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("textarea") && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  if (event.key === "Escape") {
    const details = event.target.closest("details[open]");
    if (details) closeDetails(details);
  }
});

// Keeps one empty field at the end of a plan's added steps.
document.addEventListener("input", ({ target }) => {
  const list = target.matches("[data-repeats]") && target.closest("[data-preserve]");
  if (list && target.value && list.lastElementChild.contains(target)) {
    const next = list.lastElementChild.cloneNode(true);
    next.firstChild.data = "And another ";
    Object.assign(next.querySelector("input"), { value: "", placeholder: "", name: `add.${list.children.length}` });
    list.append(next);
  }
});

// The toggle event does not bubble, so it is handled in the capture phase.
document.addEventListener(
  "toggle",
  async ({ target }) => {
    if (!target.open || !target.dataset.load) return;
    const content = target.querySelector("[data-preserve]");
    await get(target.dataset.load).then(
      (html) => patch(content, html),
      (error) => content.replaceChildren(error.message),
    );
  },
  true,
);

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-show], [data-replace]");
  if (!link) return;
  event.preventDefault();
  if (!link.dataset.show) return navigate(link.hash.slice(1), { replace: true });
  const element = document.getElementById(link.dataset.show);
  element.querySelector("[data-load]")?.setAttribute("open", "");
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "center" });
});

async function importFiles(files) {
  await navigate("/import");
  for (const file of files) {
    const bar = createElement("progress", { value: 0, ariaLabel: "Progress of the upload" });
    const card = createElement("section", { className: "card import-card" }, createElement("h2", {}, file.name), bar);
    document.getElementById("uploads")?.append(card);
    await upload(file, (fraction) => (bar.value = fraction)).catch((error) => showToast(error.message));
    await refresh();
    card.remove();
  }
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("input[type=file]")) return;
  importFiles([...target.files]);
  target.value = "";
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") importFiles([...event.dataTransfer.files]);
  });
}

addEventListener("hashchange", refresh);
refresh();
