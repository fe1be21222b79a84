import { $, Refusal, call, element, notice, pause } from "./shared.js";

const REFRESH_SECONDS = 20;

async function download(name, button) {
  const label = button.textContent;
  Object.assign(button, { disabled: true, textContent: "Preparing…" });
  try {
    const href = URL.createObjectURL(await (await call(`download/${name}`)).blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    notice(error.message);
  }
  Object.assign(button, { disabled: false, textContent: label });
}

export async function startOwner({ kind }) {
  const files = {
    "report.html": "Report",
    "decisions.csv": "Decisions",
    "answers.csv": "Answers as CSV",
    "answers.xlsx": "Answers as a workbook",
    "ledger.jsonl": "Ledger",
  };
  if (kind === "annotate") {
    files["best.conllu"] = "Corpus with its best tags";
    files["annotators.conllu"] = "Corpus with the annotators' tags kept";
    files["probabilities.conllu"] = "Corpus with probabilities";
  }
  for (const [name, label] of Object.entries(files)) {
    $("#downloads").append(element("button", { onclick: (event) => download(name, event.target) }, label));
  }
  $("#owner").hidden = false;
  // The first look leaves out the forecast, which takes longest.
  for (let forecast = false; ; forecast = true) {
    try {
      if (!forecast || !document.hidden) {
        // The server's template has escaped the study's text.
        $("#overview").innerHTML = await (await call(`overview?forecast=${forecast}`)).text();
        notice("");
      }
    } catch (error) {
      notice(error instanceof Refusal ? error.message : "The server cannot be reached. Trying again…");
    }
    if (forecast) await pause(REFRESH_SECONDS);
  }
}
