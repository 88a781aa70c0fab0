// Brings a server-rendered page to life. The markup asks for each thing by a data- attribute.

import { announce, notice } from "./answers.js";
import "./forms.js";
import "./threshold.js";

const UNACCENTED = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i" };

function nameFor(fileName, prefix) {
  const letters = fileName.replace(/(\.[a-z][a-z\d]*){1,2}$/i, "").normalize("NFKD").replace(/\p{M}/gu, "");
  const plain = letters.replace(/./gu, (letter) => UNACCENTED[letter.toLowerCase()] ?? letter);
  const stem = (plain.match(/[a-z\d][\w.-]*/gi) ?? []).join("-");
  return stem.startsWith(prefix) ? stem : prefix + stem;
}

// The name follows the file until the visitor types one.
document.addEventListener("change", ({ target }) => {
  const name = target.type === "file" && target.form.querySelector("[data-prefix]");
  if (!name || !target.files.length || (name.value && name.value !== name.dataset.suggested)) return;
  name.value = name.dataset.suggested = nameFor(target.files[0].name, name.dataset.prefix).slice(0, name.maxLength);
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-filter]")) return;
  for (const label of target.closest("fieldset").querySelectorAll("label")) {
    label.hidden = !label.textContent.toLowerCase().includes(target.value.toLowerCase());
  }
});

// Enter would press a form's first button: not meant in a search, and a guess where there are two.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[data-filter], form:has([formaction]) input:not([type=file])")) event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const command = target.previousElementSibling;
  getSelection().selectAllChildren(command); // over plain HTTP there is no clipboard to write to
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(command.textContent);
  announce(notice("good", "Copied."));
});
