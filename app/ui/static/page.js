// What the user does: forms, folds, links and dropped files.

import { make, patch } from "./dom.js";
import { get, post, upload } from "./server.js";
import { go, refresh, say } from "./views.js";

async function finish(done) {
  if (done.token) return location.assign(`/?token=${done.token}`);
  await (done.go ? go(done.go) : refresh());
  if (!done.say) return;
  const undo = () => post(...done.undo).then(finish, (error) => say(error.message));
  say(done.say, ...(done.undo ? [make("button", { onclick: undo }, "Undo")] : []));
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const action = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const fields = Object.fromEntries(new FormData(form, event.submitter));
  if (action.startsWith("#")) return go(`${action.slice(1)}?${new URLSearchParams(fields)}`).then(() => form.reset());
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  form.querySelector("[data-fault]")?.remove();
  try {
    const done = await post(action, fields);
    const fold = form.closest("details");
    fold?.removeAttribute("open");
    fold?.querySelector("summary").focus();
    await finish(done);
    form.reset();
  } catch (error) {
    await refresh();
    const fault = make("p", { className: "error", role: "alert" }, error.message);
    fault.dataset.fault = "";
    if (form.isConnected && form.matches(".card, .fields, .search")) form.append(fault);
    else say(error.message);
  } finally {
    form.ariaBusy = null;
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("textarea") && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  const fold = event.key === "Escape" && event.target.closest("details[open]");
  if (fold) {
    fold.open = false;
    fold.querySelector("summary").focus();
  }
});

// There is always one empty field for another step.
document.addEventListener("input", ({ target }) => {
  const list = target.matches("[data-grows]") && target.closest("[data-keep]");
  if (list && target.value && list.lastElementChild.contains(target)) {
    const next = list.lastElementChild.cloneNode(true);
    next.firstChild.data = "And another ";
    Object.assign(next.querySelector("input"), { value: "", placeholder: "", name: `add.${list.children.length}` });
    list.append(next);
  }
});

document.addEventListener(
  "toggle",
  async ({ target }) => {
    if (!target.open || !target.dataset.load) return;
    const inside = target.querySelector("[data-keep]");
    await get(target.dataset.load).then(
      (html) => patch(inside, html),
      (error) => inside.replaceChildren(error.message),
    );
  },
  true,
);

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-show], [data-replace]");
  if (!link) return;
  event.preventDefault();
  if (!link.dataset.show) return go(link.hash.slice(1), { replace: true });
  const shown = document.getElementById(link.dataset.show);
  shown.querySelector("[data-load]")?.setAttribute("open", "");
  shown.focus({ preventScroll: true });
  shown.scrollIntoView({ block: "center" });
});

async function importFiles(files) {
  await go("/import");
  for (const file of files) {
    const bar = make("progress", { value: 0, ariaLabel: "Progress of the upload" });
    const card = make("section", { className: "card job" }, make("h2", {}, file.name), bar);
    document.getElementById("uploads")?.append(card);
    await upload(file, (share) => (bar.value = share)).catch((error) => say(error.message));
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
