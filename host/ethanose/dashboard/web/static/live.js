// Keeps the page current. The server renders everything; on each tick of its event stream this
// fetches the page again and patches in what changed, so focus, scrolling and typing survive.

const SILENCE_MS = 10_000; // the server ticks every two seconds
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function localise(root) {
  for (const time of root.querySelectorAll("time[datetime]")) {
    time.textContent = WHEN.format(new Date(time.dateTime));
  }
}

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep") || old.isEqualNode(fresh)) return;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  // Nodes with an id are matched by it, so a row stays the same row when others come and go.
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const byId = new Map([...old.children].map((child) => [child.id, child]));
  let here = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const alike = here && !here.id && here.nodeName === child.nodeName ? here : null;
    const twin = child.id ? byId.get(child.id) : alike;
    if (twin && twin === here) here = here.nextSibling;
    else old.insertBefore(twin ?? child, here);
    if (twin) patch(twin, child);
  }
  while (here) {
    const next = here.nextSibling;
    here.remove();
    here = next;
  }
}

let fetching = false;
let again = false;
let watchdog;

function heard() {
  document.documentElement.classList.remove("stale");
  clearTimeout(watchdog);
  watchdog = setTimeout(lost, SILENCE_MS);
}

function lost() {
  document.documentElement.classList.add("stale");
}

async function refresh() {
  again = fetching;
  if (fetching) return;
  fetching = true;
  try {
    const url = location.origin + location.pathname + location.search;
    const answer = await fetch(url, { signal: AbortSignal.timeout(SILENCE_MS) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    localise(page);
    patch(document.getElementById("page"), page.getElementById("page"));
    document.title = page.title;
    document.dispatchEvent(new Event("refreshed"));
    heard();
  } catch {
    lost();
  }
  fetching = false;
  if (again) refresh();
}

// A browser allows six connections to a server, so tabs in the background give theirs up.
let events;
function follow() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(location.origin + "/events");
  events.onmessage = refresh;
  events.onerror = lost;
}
document.addEventListener("visibilitychange", follow);
setInterval(() => {
  if (document.hidden) refresh(); // the tab's title counts the units that need attention
  else if (events.readyState === EventSource.CLOSED) follow();
}, SILENCE_MS / 2);

document.addEventListener("input", ({ target }) => {
  if (target.type !== "search") return;
  history.replaceState(null, "", "?" + new URLSearchParams(new FormData(target.form)));
  refresh();
});

// The dialogs lie outside the part that is patched. A button names one, and what it acts on.
document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-dialog]");
  if (!opener) return;
  const dialog = document.getElementById(opener.dataset.dialog);
  const form = dialog.querySelector("form");
  form.reset();
  form.querySelector("output").value = "";
  for (const field of form.elements) {
    if (field.name in opener.dataset) field.value = opener.dataset[field.name];
  }
  dialog.showModal();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || event.submitter?.formMethod === "dialog") return;
  event.preventDefault();
  const fields = [...form.elements].filter((field) => field.name);
  const value = (field) => (field.type === "number" ? field.valueAsNumber : field.value);
  const output = form.querySelector("output");
  try {
    const answer = await fetch(location.origin + form.getAttribute("action"), {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(Object.fromEntries(fields.map((field) => [field.name, value(field)]))),
    });
    output.value = answer.ok ? "Saved." : await answer.text();
    if (answer.ok) form.closest("dialog")?.close();
  } catch {
    output.value = "Not saved: the dashboard cannot be reached.";
  }
  refresh();
});

localise(document);
heard();
follow();
