// Keeps the page current. The server renders everything, and sends a tick when something changes.
// At each tick this fetches the page again and patches the differences in.

import { patch } from "./patch.js";

const SILENCE_MS = 10_000; // the server ticks at least every two seconds
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const ZONED = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

function localise(root) {
  for (const time of root.querySelectorAll("time[datetime]")) {
    time.textContent = ("zone" in time.dataset ? ZONED : WHEN).format(new Date(time.dateTime));
  }
}

let fetching = false;
let again = false;
let watchdog;

// `why` names the banner to show. Under either, the page turns grey.
function stale(why) {
  document.documentElement.dataset.stale = why;
}

function heard() {
  delete document.documentElement.dataset.stale;
  clearTimeout(watchdog);
  watchdog = setTimeout(stale, SILENCE_MS, "lost");
}

export async function refresh() {
  again = fetching;
  if (fetching) return;
  fetching = true;
  try {
    const answer = await fetch(location.origin + location.pathname + location.search, {
      headers: { accept: "text/html" },
      signal: AbortSignal.timeout(SILENCE_MS),
    });
    if (answer.status === 401 || answer.status === 429) {
      clearTimeout(watchdog);
      stale("signed-out");
    } else {
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      localise(page);
      patch(document.getElementById("page"), page.getElementById("page"));
      document.title = page.title;
      document.dispatchEvent(new Event("refreshed"));
      heard();
    }
  } catch {
    stale("lost");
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
  events.onmessage = events.onerror = refresh; // after an error, fetching finds out what is wrong
}

if (document.getElementById("page")) {
  document.addEventListener("visibilitychange", follow);
  setInterval(() => {
    if (document.hidden) refresh(); // the tab's title counts the units that need attention
    else if (events.readyState === EventSource.CLOSED) follow();
  }, SILENCE_MS / 2);
  localise(document);
  heard();
  follow();
}
