// The owner's page: its parts, and the overview, which follows the study as it changes.
import { browse, startBrowsing } from "./browse.js";
import { download, listDownloads } from "./downloads.js";
import { loadLinks } from "./links.js";
import { loadPrices, startPrices } from "./prices.js";
import { $, call, explained, json, notice, pause } from "./shared.js";

const WATCH_SECONDS = 2;
const LEAST_SECONDS = 15; // between two overviews while answers keep coming, since each takes work
const BROKEN = "The study file or one of its tables has a mistake, so the study is being served as it was before. No answer is lost.";

function go(name, search) {
  for (const part of document.querySelectorAll("[data-part]")) part.hidden = part.id !== name;
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = String(tab.dataset.go === name);
  notice("");
  ({ prices: loadPrices, links: loadLinks, browse })[name]?.(search);
}

function onClick({ target }) {
  const { go: part, find, download: file } = target.dataset;
  if (file) return download(file, target);
  if (!(part || find)) return;
  go(part ?? "browse", find);
  if (!target.closest("nav")) $(`#${part ?? "browse"}`).focus();
}

async function showOverview(forecast) {
  // The server's template has escaped the study's text.
  const html = await (await call(`overview?forecast=${forecast}`)).text();
  const focused = [...$("#overview").querySelectorAll("button")].indexOf(document.activeElement);
  $("#overview").innerHTML = html;
  $("#overview").querySelectorAll("button")[focused]?.focus();
}

// The first look, and the first after an edit, leave out the forecast, which takes longest.
async function follow() {
  for (let shown = "", since = 0, wasLost = false; ; await pause(WATCH_SECONDS)) {
    if (shown && document.hidden) continue;
    try {
      const { mark, problem } = await json("changes");
      const text = problem ? `${BROKEN} ${problem}` : "";
      if ($("#problem").textContent !== text) Object.assign($("#problem"), { hidden: !problem, textContent: text });
      if (wasLost) notice("");
      wasLost = false;
      const isEdited = mark.split(" ")[1] !== shown.split(" ")[1];
      if (mark === shown || (!isEdited && Date.now() - since < 1000 * LEAST_SECONDS)) continue;
      if (isEdited) await showOverview(false);
      await showOverview(true);
      [shown, since] = [mark, Date.now()];
    } catch (error) {
      wasLost = true;
      notice(explained(error));
    }
  }
}

export async function startOwner(form) {
  $("#owner").hidden = false;
  $("#owner").onclick = onClick;
  listDownloads(form);
  startPrices();
  startBrowsing(form);
  go("overview");
  await follow();
}
