// The answers, and those most worth checking again. The owner can correct any of them.
import { input, offering, shown } from "./fields.js";
import { $, element, explained, json } from "./shared.js";
import { picture } from "./views.js";

const MOST_CHARACTERS = 300;
let form;
let requests = 0; // so that only the latest list is shown

const controls = () => $("#browse form").elements;

function cellsOf({ id, item, x }) {
  const pictures = Object.keys(x).filter((name) => id && item !== null && x[name] !== null && form.pictures.includes(name));
  const text = Object.entries(x).filter(([name]) => !pictures.includes(name)).map(([name, cell]) => `${name}: ${shown(cell)}`).join(" · ");
  const whole = element("p", { dir: "auto" }, text);
  const cut = () => element("details", {}, element("summary", { dir: "auto" }, `${text.slice(0, MOST_CHARACTERS)}…`), whole);
  return [...pictures.map((name) => picture({ id, item }, name)), text.length > MOST_CHARACTERS ? cut() : whole];
}

function correcting({ id, answer }) {
  const field = input(shown(answer), { ariaLabel: `The answer to ${id}`, dir: "auto", size: Math.min(60, Math.max(14, shown(answer).length)) });
  const said = element("span", { role: "status" });
  if (form.kind === "label") field.setAttribute("list", "known-answers");
  const onsubmit = async (event) => {
    event.preventDefault();
    said.textContent = await json("correct", { id, answer: field.value }).then(() => "Saved.", explained);
  };
  field.oninput = () => (said.textContent = "");
  return element("form", { className: "buttons", onsubmit }, field, element("button", { ariaLabel: `Save the change to ${id}` }, "Save the change"), said);
}

function card(row) {
  const about = [row.id, row.item !== null && `item ${row.item}`, row.source && `from ${row.source}`, row.paid && `paid ${row.paid}`];
  const chance = row.chance_wrong < 0.005 ? "under 1%" : `${Math.round(100 * row.chance_wrong)}%`;
  const doubt = row.suggested !== undefined && `The chance that “${row.answer}” is wrong is ${chance}. The likeliest other answer is “${row.suggested}”. A check is worth ${row.worth}.`;
  const notes = (row.notes ?? []).map(({ note, proposed }) => element("p", { className: "warning", dir: "auto" }, `${proposed ? `Proposed: ${proposed}. ` : ""}${note}`));
  return element(
    "li",
    {},
    element("p", { className: "quiet", dir: "auto" }, about.filter(Boolean).join(", ")),
    ...cellsOf(row),
    ...notes,
    doubt ? element("p", {}, element("b", {}, doubt)) : null,
    row.id ? correcting(row) : element("p", {}, `Its answer, ${row.answer}, is in your table. Correct it there.`),
  );
}

async function list(start, isSuspects) {
  const request = ++requests;
  controls().suspects.ariaPressed = String(isSuspects);
  $("#found").textContent = "Looking…";
  try {
    const found = await json(isSuspects ? "suspects" : `answers?${new URLSearchParams({ search: controls().search.value, start })}`);
    if (request !== requests) return;
    const { rows, total, size } = isSuspects ? { rows: found, total: found.length } : found;
    const place = isSuspects ? `The ${total} most worth checking again.` : `${start + 1} to ${start + rows.length} of ${total}, latest first.`;
    $("#found").textContent = total ? `${place} A correction is free.` : "There are none.";
    $("#rows").replaceChildren(...rows.map(card));
    Object.assign($("#newer"), { hidden: !start, onclick: () => list(Math.max(0, start - size), false) });
    Object.assign($("#older"), { hidden: start + rows.length >= total, onclick: () => list(start + size, false) });
    if (start) $("#browse").focus();
  } catch (error) {
    $("#found").textContent = explained(error);
  }
}

export function browse(search = "") {
  controls().search.value = search;
  return list(0, false);
}

export function startBrowsing(given) {
  form = given;
  const { suspects, search } = controls();
  suspects.hidden = !form.has_model;
  suspects.onclick = () => list(0, suspects.ariaPressed !== "true");
  $("#browse").append(offering(form.fields.answer ?? [], [], "known-answers"));
  $("#browse form").onsubmit = (event) => {
    event.preventDefault();
    browse(search.value);
  };
}
