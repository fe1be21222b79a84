// The owner's downloads, each saved under the study's name.
import { $, call, element, explained } from "./shared.js";

export async function download(name, button) {
  const label = button.textContent;
  if (button.ariaDisabled) return;
  button.parentElement.querySelector("[role=alert]")?.remove();
  Object.assign(button, { ariaDisabled: "true", textContent: "Preparing…" });
  try {
    const response = await call(`download/${name}`);
    const saved = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: saved }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    button.parentElement.append(element("span", { role: "alert", className: "warning" }, `It could not be downloaded. ${explained(error)}`));
  }
  Object.assign(button, { ariaDisabled: null, textContent: label });
}

export function listDownloads({ kind, has_model: hasModel }) {
  const decisions = { label: "What to do, as far as is known today.", optimize: "The setting to adopt, with what to expect of it.", annotate: "A row for each word, with its best tag." };
  const corpus = { "best.conllu": "Corpus with its best tags", "annotators.conllu": "Corpus with the annotators' tags kept", "probabilities.conllu": "Corpus with probabilities" };
  const groups = [
    kind === "annotate" && ["The tagged corpus, as CoNLL-U.", corpus],
    [decisions[kind], { "decisions.csv": "Decisions as CSV", "decisions.xlsx": "Decisions as a workbook" }],
    ["Every answer that you have paid for.", { "answers.csv": "Answers as CSV", "answers.xlsx": "Answers as a workbook" }],
    hasModel && ["A file that decides new rows, with no need of this study.", { "model.model": "Model" }],
    ["The overview as one file, to pass on.", { "report.html": "Report" }],
    ["A backup of all that was asked, answered and paid.", { "ledger.jsonl": "Ledger" }],
  ];
  const button = ([name, label]) => {
    const made = element("button", {}, label);
    made.dataset.download = name;
    return made;
  };
  const item = ([about, files]) => element("li", {}, element("p", {}, about), element("div", { className: "buttons" }, ...Object.entries(files).map(button)));
  $("#downloads ul").replaceChildren(...groups.filter(Boolean).map(item));
}
