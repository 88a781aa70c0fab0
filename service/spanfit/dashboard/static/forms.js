// Sends a form with data-action in the background, so that it acts once and loses nothing typed.

import { announce, ask, dismiss, notice, show } from "./answers.js";
import { editedForms, hold, refresh } from "./updates.js";

const CHANGED = notice("bad", "The file has changed or moved since you chose it. Choose it again.");
const UNANSWERED = notice("bad", "No answer came from Spanfit. Press again: nothing is done twice.");
const unanswered = new Map(); // from a request to its Idempotency-Key
const sending = new Set();
const edits = new WeakMap(); // from a form to its last edit

// Sent as it is, a file that has grown since it was chosen is cut to its old size by Firefox, and
// fails like a network in Chromium. Read first, it is whole or it throws.
const readAfresh = (file) => new Response(file.stream()).blob();

// A file goes as the body, as it does to the API, and the other fields then go in the URL.
async function send(form, button) {
  const fields = new URLSearchParams(new FormData(form, button));
  const chooser = form.querySelector("[type=file]");
  const file = chooser?.files[0];
  const body = file ? await readAfresh(file).catch(() => null) : fields;
  if (!body) {
    chooser.value = "";
    return { html: CHANGED };
  }
  const url = new URL(button?.getAttribute("formaction") ?? form.getAttribute("action"), location);
  if (file) for (const field of fields) url.searchParams.append(...field);
  const request = [url, fields, file?.name, file?.lastModified, body.size].join(" ");
  if (!unanswered.has(request)) unanswered.set(request, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const headers = { "Idempotency-Key": unanswered.get(request) };
  const answer = await ask(url, { method: "POST", body, headers }).catch(() => ({ html: "" }));
  if (answer.isOurs && answer.status < 500) unanswered.delete(request);
  return answer.isOurs || answer.status < 500 ? answer : { html: answer.html + UNANSWERED };
}

async function submit(form, button) {
  const place = form.querySelector("[data-answer]");
  const lastEdit = edits.get(form);
  dismiss();
  const answer = await send(form, button);
  if (!answer.next) {
    if (answer.ok && edits.get(form) !== lastEdit) return; // it is about other values by now
    if (place) show(place, answer.html);
    else announce(answer.html);
    if (answer.status === 409) await refresh(); // the page showed a state that has passed
    return;
  }
  if (button) hold(button);
  if (place && answer.next !== location.pathname) {
    location.assign(answer.next);
    // Until the visitor comes back, which the browser may answer with this very page.
    return new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
  }
  place?.replaceChildren();
  editedForms.delete(form);
  form.reset();
  for (const fragment of document.querySelectorAll("[data-load]:not(:has(form))")) fragment.ariaBusy = "true";
  await refresh();
  announce(answer.html);
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (!("action" in form.dataset)) return;
  event.preventDefault();
  const question = button?.dataset.confirm;
  if (sending.has(form) || button?.ariaDisabled || (question && !confirm(question))) return;
  sending.add(form);
  form.ariaBusy = "true";
  await submit(form, button).finally(() => {
    sending.delete(form);
    form.ariaBusy = null;
  });
});

document.addEventListener("input", (event) => {
  const { target } = event;
  const place = target.form?.querySelector("[data-answer]");
  if (!target.form || place?.contains(target)) return;
  editedForms.add(target.form);
  edits.set(target.form, event);
  // An answer with data-until-edited holds only for the field that it names, or else for all.
  const restsOn = place?.querySelector("[data-until-edited]")?.dataset.untilEdited;
  if (target.type === "file" || ["", target.name].includes(restsOn)) place?.replaceChildren();
});
