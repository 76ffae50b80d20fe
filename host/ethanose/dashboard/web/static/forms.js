// Searching, the dialogs, and sending forms to the API as JSON.
// This is not a module, because a module runs only after the page is shown. On a slow link, a
// button that was pressed before then would do nothing, or leave the page for the API's address.

"use strict";

const refresh = () => import("./live.js").then((live) => live.refresh());

document.addEventListener("input", ({ target }) => {
  if (target.type !== "search") return;
  history.replaceState(null, "", "?" + new URLSearchParams(new FormData(target.form)));
  refresh();
});

// The dialogs lie outside the part of the page that is patched. A button names one, and its data
// attributes fill it in. So a dialog keeps describing what was clicked, whatever arrives later.
document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
  const opener = target.closest("[data-dialog]");
  if (!opener) return;
  const dialog = document.getElementById(opener.dataset.dialog);
  const form = dialog.querySelector("form");
  form.reset();
  form.querySelector("output").value = "";
  for (const field of form.querySelectorAll("input[type=hidden]")) {
    field.value = opener.dataset[field.name];
  }
  const subject = opener.closest("[data-subject]");
  const parts = [...(subject?.querySelectorAll("[data-describes]") ?? [])];
  const words = opener.dataset.about ?? parts.map((part) => part.innerText.trim()).join("\n");
  form.querySelector(".about").textContent = words;
  dialog.showModal();
});

function fieldsOf(form) {
  const fields = {};
  for (const field of form.elements) {
    const { name, type, value, checked } = field;
    if (!name || (type === "radio" && !checked)) continue;
    if ("json" in field.dataset) fields[name] = JSON.parse(value);
    else if ("list" in field.dataset) fields[name] = value.split(/[\s,]+/).filter(Boolean);
    else if (type === "checkbox") fields[name] = checked;
    else fields[name] = type === "number" ? field.valueAsNumber : value;
  }
  return fields;
}

function post(form, body) {
  const headers = { "content-type": "application/json", accept: "text/html" };
  return fetch(location.origin + form.getAttribute("action"), { method: "POST", headers, body });
}

async function send(form) {
  const fields = fieldsOf(form);
  const file = form.querySelector("input[type=file]")?.files[0];
  const answer = await post(form, file ?? JSON.stringify(fields));
  // The server asks before it erases more than the form allowed for.
  const erases = answer.headers.get("x-would-erase");
  if (!erases) return answer;
  if (!confirm(await answer.text())) return new Response("Nothing was changed.", { status: 409 });
  return post(form, JSON.stringify({ ...fields, erase_at_most: Number(erases) }));
}

// For an answer that has no place of its own on the page.
function tell(words) {
  document.querySelector("#told p").textContent = words;
  document.getElementById("told").showModal();
}

const sending = new WeakSet();

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || event.submitter?.formMethod === "dialog") return;
  event.preventDefault();
  if (sending.has(form)) return; // a second click would add a note twice
  sending.add(form);
  const output = form.querySelector("output") ?? {};
  output.value = "Working…";
  try {
    const answer = await send(form);
    const words = await answer.text();
    const hasWords = words && !answer.headers.get("content-type").includes("json");
    output.value = hasWords ? words : "Saved.";
    if (answer.ok && "then" in form.dataset) {
      return form.dataset.then ? location.assign(form.dataset.then) : location.reload();
    }
    const dialog = answer.ok && form.closest("dialog");
    if (dialog) dialog.close();
    if (hasWords && (dialog || !output.form)) tell(words);
  } catch {
    output.value = "Not saved: the dashboard cannot be reached.";
    if (!output.form) tell(output.value);
  } finally {
    sending.delete(form);
  }
  if (document.getElementById("page")) refresh();
});
