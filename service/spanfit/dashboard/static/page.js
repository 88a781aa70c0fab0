// Brings a server-rendered page to life. The markup asks for each thing by a data- attribute.

import { drawCharts } from "./charts.js";

const main = document.querySelector("main");
const toast = document.querySelector("#toast");
const relative = new Intl.RelativeTimeFormat("en");
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const UNREACHABLE = "Spanfit cannot be reached, so this page may be out of date.";
let refreshTimer, toastTimer;
let refreshes = 0;
let loaders = 0;

async function ask(url, options) {
  const response = await fetch(url, { ...options, headers: { "Spanfit-Fragment": "1" } });
  if (response.status === 401) location.reload(); // which shows the sign-in page
  if (!response.headers.has("Spanfit-Page")) {
    return { html: `<p class="notice bad" role="alert">A proxy answered with status ${response.status}.</p>` };
  }
  return { ok: response.ok, next: response.headers.get("Location"), html: await response.text() };
}

function announce(html) {
  toast.innerHTML = html;
  clearTimeout(toastTimer);
  if (toast.querySelector(".good")) toastTimer = setTimeout(() => toast.replaceChildren(), 4000);
}

function announceOutage() {
  if (!toast.querySelector("#outage")) announce(`<p id="outage" class="notice warn">${UNREACHABLE}</p>`);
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
      if (place.dataset.load === url) place.innerHTML = html;
    } catch {
      place.setAttribute("aria-busy", "true");
      return announceOutage();
    }
  }
}

// An element with data-keep holds what the server cannot know: typing, a chart or a fragment.
// It stays as it is until the server changes that attribute.
function isOutdated(old, fresh) {
  return old.dataset?.keep === undefined || old.dataset.keep !== fresh.dataset?.keep;
}

async function refresh() {
  const mine = ++refreshes;
  try {
    const { ok, html } = await ask(location.href);
    if (mine !== refreshes) return;
    const fresh = ok && new DOMParser().parseFromString(html, "text/html").querySelector("main");
    toast.querySelector("#outage, [data-stale]")?.remove();
    if (fresh) {
      Idiomorph.morph(main, fresh, { callbacks: { beforeNodeMorphed: isOutdated } });
    } else {
      announce(html);
      toast.firstElementChild?.setAttribute("data-stale", "");
    }
  } catch {
    announceOutage();
  }
  enliven();
}

function enliven() {
  showTimes();
  drawCharts();
  // Two at a time: a slow one holds up no other, and a page of them does not crowd out predictions.
  while (loaders < 2) {
    loaders += 1;
    loadFragments().finally(() => (loaders -= 1));
  }
  clearTimeout(refreshTimer);
  const seconds = main.dataset.refreshSeconds;
  if (seconds && !document.hidden) refreshTimer = setTimeout(refresh, 1000 * seconds);
}

// A file goes as the body, as it does to the API, and the other fields then go in the URL.
function send(form) {
  const fields = new URLSearchParams(new FormData(form));
  const file = form.querySelector("[type=file]")?.files[0];
  const url = form.getAttribute("action");
  return ask(file ? `${url}?${fields}` : url, { method: "POST", body: file ?? fields });
}

async function submit(form) {
  const { next, html } = await send(form);
  const answer = form.querySelector("[data-answer]");
  if (!next) return answer ? (answer.innerHTML = html) : announce(html);
  if (answer && next !== location.pathname) return location.assign(next);
  answer?.replaceChildren();
  form.reset();
  await refresh();
  announce(html);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("action" in form.dataset)) return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.ariaBusy = "true";
  await submit(form).catch(announceOutage);
  form.ariaBusy = null;
});

document.addEventListener("change", ({ target }) => {
  const name = target.type === "file" && target.form.querySelector("[name=name]");
  if (!name || name.value || !target.files.length) return;
  const words = target.files[0].name.split(".")[0].match(/[a-z\d][\w-]*/gi) ?? [];
  const [stem, prefix] = [words.join("-"), name.dataset.prefix];
  name.value = (stem.startsWith(prefix) ? stem : prefix + stem).slice(0, name.maxLength);
});

document.addEventListener("click", async ({ target }) => {
  if (toast.contains(target)) toast.replaceChildren();
  if (!target.matches("[data-copy]")) return;
  const command = target.previousElementSibling;
  getSelection().selectAllChildren(command); // over plain HTTP there is no clipboard to write to
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(command.textContent);
  announce('<p class="notice good">Copied.</p>');
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") toast.replaceChildren();
});

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && main.dataset.refreshSeconds) refresh();
});
setInterval(showTimes, 1000);
enliven();
