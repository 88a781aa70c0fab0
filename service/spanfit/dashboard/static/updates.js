// Keeps an open page up to date, without disturbing what its visitor is doing.

import { announce, ask, dismiss, nameFields, notice, show } from "./answers.js";
import { drawCharts } from "./charts.js";

const main = document.querySelector("main");
const relative = new Intl.RelativeTimeFormat("en");
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const UNREACHABLE = notice("warn", "Spanfit cannot be reached, so this page may be out of date.");
const DOUBLE_PRESS_MS = 1000;
const VISITORS_ATTRIBUTES = ["open", "aria-disabled"];
let refreshTimer, pointer;
let refreshes = 0;
let loaders = 0;

export const editedForms = new Set();

// For long enough that the second half of a double press does nothing.
export function hold(button) {
  button.ariaDisabled = "true";
  setTimeout(() => (button.ariaDisabled = null), DOUBLE_PRESS_MS);
}

function announceStale(html) {
  if (document.querySelector("#toast [data-stale]")?.textContent) return;
  announce(`<div data-stale>${html}</div>`);
}

function showTimes() {
  for (const time of main.querySelectorAll("time")) {
    const seconds = (new Date(time.dateTime) - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const near = seconds < 2 ? "just now" : `in ${Math.round(seconds)} seconds`;
    const text = unit ? relative.format(Math.round(seconds / size), unit) : near;
    if (time.textContent !== text) time.textContent = text;
  }
}

async function loadFragments() {
  for (let place; (place = main.querySelector("[data-load][aria-busy]")); ) {
    place.removeAttribute("aria-busy");
    const url = place.dataset.load;
    try {
      const { html } = await ask(url);
      if (place.dataset.load === url) rearrange(() => show(place, html));
    } catch {
      place.setAttribute("aria-busy", "true");
      return announceStale(UNREACHABLE);
    }
  }
}

// An element with data-keep holds what the server cannot know, such as a chart or an answer. It
// stays as it is until the server changes that attribute. A fragment stays until the next is in.
function isOutdated(old, fresh) {
  if (old.dataset?.load && fresh.dataset?.load) {
    if (old.dataset.load !== fresh.dataset.load) old.ariaBusy = "true";
    old.dataset.load = fresh.dataset.load;
    return false;
  }
  return old.dataset?.keep === undefined || old.dataset.keep !== fresh.dataset?.keep;
}

function morph(fresh) {
  const typed = [...editedForms].map((form) => [form, new FormData(form)]);
  const beforeAttributeUpdated = (name) => !VISITORS_ATTRIBUTES.includes(name);
  Idiomorph.morph(main, fresh, { callbacks: { beforeNodeMorphed: isOutdated, beforeAttributeUpdated } });
  for (const [form, values] of typed) {
    for (const field of form.querySelectorAll(":is(input, select, textarea)[name]:not([type=hidden])")) {
      if (field.type === "checkbox") field.checked = values.getAll(field.name).includes(field.value);
      else if (values.getAll(field.name).length === 1) field.value = values.get(field.name);
    }
  }
  nameFields(main);
}

// A button that this brings under the pointer is not the one that the visitor was about to press.
function rearrange(change) {
  const pointedAt = () => pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest("[data-action] button");
  const before = pointedAt();
  change();
  showTimes();
  drawCharts();
  const after = pointedAt();
  if (after && after !== before) hold(after);
}

export async function refresh() {
  const mine = ++refreshes;
  try {
    const { ok, html } = await ask(location.href);
    if (mine !== refreshes) return;
    const fresh = ok && new DOMParser().parseFromString(html, "text/html").querySelector("main");
    dismiss("[data-stale]");
    if (fresh) rearrange(() => morph(fresh));
    else announceStale(html);
  } catch {
    announceStale(UNREACHABLE);
  }
  carryOn();
}

function carryOn() {
  // Two at a time: a slow one holds up no other, and a page of them does not crowd out predictions.
  while (loaders < 2) {
    loaders += 1;
    loadFragments().finally(() => (loaders -= 1));
  }
  clearTimeout(refreshTimer);
  const seconds = main.dataset.refreshSeconds;
  if (seconds && !document.hidden) refreshTimer = setTimeout(refresh, 1000 * seconds);
}

for (const type of ["pointermove", "pointerdown"]) document.addEventListener(type, (event) => (pointer = event));

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && main.dataset.refreshSeconds) refresh();
});
setInterval(showTimes, 1000);
rearrange(() => nameFields(main));
carryOn();
