// The fields and lists of values that the work page's views are made of.
import { element } from "./shared.js";

const FEW_VALUES = 4;
const MANY_VALUES = 12;
const SHORT = 24; // characters

export const shown = (cell) => String(cell ?? "");
export const submit = (text = "Send", keys = "Enter") => element("button", { className: "main" }, text, element("kbd", {}, keys));

export function input(value, properties) {
  const made = element("input", { value, autocomplete: "off", spellcheck: false, ...properties });
  made.addEventListener("focus", () => made.select());
  return made;
}

export function offering(choices, inputs, id = "choices") {
  for (const own of inputs) own.setAttribute("list", id);
  return element("datalist", { id }, ...choices.map((value) => element("option", { value })));
}

export function unitOf({ units }, name) {
  return Object.entries(units).find(([own]) => own.toLowerCase() === name.toLowerCase())?.[1] ?? "";
}

// The unit and the usual range of an input or an outcome, or what to type for a pass or a failure.
export function hint(form, name) {
  if (form.kind === "optimize" && form.fields[name]?.length) return form.fields[name].join(" or ");
  const [unit, range] = [unitOf(form, name), form.ranges[name]];
  const ends = range && range[0] < range[1] ? range.map((end) => String(Number(end.toPrecision(6)))).join(" to ") : "";
  return `${ends} ${unit}`.trim();
}

// A field for a number, or for a result that may also be a word or a bound.
export function labelled(form, name, text, field) {
  const said = hint(form, name);
  return element("label", {}, element("span", { dir: "auto" }, text, said ? element("span", { className: "quiet" }, ` (${said})`) : null), field);
}

// Each row is a name, and then what stands beside it.
export function values(rows) {
  const isMany = rows.length > MANY_VALUES && rows.every(([, cell]) => typeof cell === "string" && cell.length <= SHORT);
  const hasProse = rows.length <= FEW_VALUES && rows.some(([, cell]) => typeof cell === "string" && cell.length > SHORT);
  const row = ([name, ...cells]) => element("div", {}, element("dt", { dir: "auto" }, name), element("dd", { dir: "auto" }, ...cells));
  return element("dl", { className: `values ${isMany ? "many" : ""} ${hasProse ? "prose" : ""}` }, ...rows.map(row));
}

export const withUnit = (form, name, cell) => (cell === null ? "" : `${cell} ${unitOf(form, name)}`.trimEnd());
