// Asking the service, and showing what it answers.

const toast = document.querySelector("#toast");
let toastTimer;

export const notice = (tone, text) => `<p class="notice ${tone}" ${tone === "bad" ? 'role="alert"' : ""}>${text}</p>`;

// Throws if no answer comes. `isOurs` is false for a proxy's, whose markup is not to be trusted.
export async function ask(url, options) {
  const response = await fetch(url, { ...options, headers: { ...options?.headers, "Spanfit-Fragment": "1" } });
  const { ok, status, headers } = response;
  if (status === 401) location.reload(); // which shows the sign-in page
  if (!headers.has("Spanfit-Page")) return { status, html: notice("bad", `A proxy answered with status ${status}.`) };
  const fileName = headers.get("Content-Disposition")?.split("filename=")[1];
  if (fileName) save(await response.blob(), fileName);
  const html = fileName ? decodeURIComponent(headers.get("Spanfit-News")) : await response.text();
  return { isOurs: true, ok, status, next: headers.get("Location"), html };
}

function save(blob, download) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function announce(html) {
  show(toast, html);
  clearTimeout(toastTimer);
  if (toast.querySelector(".good")) toastTimer = setTimeout(dismiss, 4000);
}

export function dismiss(selector = "*") {
  for (const each of toast.querySelectorAll(selector)) each.remove();
}

export function show(place, html) {
  place.innerHTML = html;
  nameFields(place);
  const culprit = place.querySelector("[role=alert] button[data-field]");
  if (culprit) unfold(fieldOf(culprit));
}

function fieldOf(mention) {
  const selector = `label [name="${mention.dataset.field}"], fieldset[name="${mention.dataset.field}"]`;
  return (mention.closest("form") ?? document).querySelector(selector);
}

function unfold(field) {
  field.closest("details")?.setAttribute("open", "");
}

// A message names the API's options. Where the page has a field for one, it becomes a way there.
export function nameFields(place) {
  for (const mention of place.querySelectorAll("code[data-field]")) {
    const field = fieldOf(mention);
    if (!field) continue;
    const button = Object.assign(document.createElement("button"), { type: "button", className: "link" });
    button.dataset.field = mention.dataset.field;
    button.textContent = (field.labels?.[0] ?? field).firstChild.textContent.trim();
    mention.replaceWith(button, mention.textContent.slice(mention.dataset.field.length).replace(".", " "));
  }
}

document.addEventListener("click", ({ target }) => {
  const field = target.matches("button[data-field]") && fieldOf(target);
  if (toast.contains(target)) dismiss();
  if (!field) return;
  unfold(field);
  (field.elements?.[0] ?? field).focus();
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") dismiss();
});
