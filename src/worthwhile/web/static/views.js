// How each kind of query is shown. A view has its `subject`, its `controls`, and `read`, which
// gives what has been entered. `draft` is what was entered before, if anything was. `keys` maps
// keys to the controls that they press.
import { Refusal, call, element } from "./shared.js";

const MOST_BUTTONS = 9;
const DIGITS = [..."1234567890"];
const shown = (cell) => String(cell ?? "");
const submit = () => element("button", { className: "main" }, "Send", element("kbd", {}, "Enter"));

function input(value, properties) {
  const made = element("input", { value, autocomplete: "off", spellcheck: false, ...properties });
  made.addEventListener("focus", () => made.select());
  return made;
}

function offering(choices, inputs) {
  for (const own of inputs) own.setAttribute("list", "choices");
  return element("datalist", { id: "choices" }, ...choices.map((value) => element("option", { value })));
}

function table(rows) {
  const row = ([name, cell]) => element("tr", {}, element("th", { dir: "auto" }, name), element("td", { dir: "auto" }, cell));
  return element("table", {}, ...rows.map(row));
}

// An outcome that is a digit has that key. The others share the keys that are left, in order.
function keysOf(choices) {
  const own = (answer) => DIGITS.find((digit) => answer.trim() !== "" && Number(answer) === Number(digit));
  const left = DIGITS.filter((digit) => !choices.some((answer) => own(answer) === digit));
  return choices.map((answer) => own(answer) ?? left.shift());
}

// A picture is fetched with the token, which an <img> could not send. Its path is not shown, since
// a file's name often gives the answer away.
function picture({ id, item }, column) {
  const figure = element("figure", { className: "picture" }, "Loading the picture…");
  const load = async () => {
    try {
      const src = URL.createObjectURL(await (await call(`picture?${new URLSearchParams({ id, column })}`)).blob());
      const image = element("img", { src, alt: `${column} of item ${item}` });
      await image.decode().finally(() => URL.revokeObjectURL(src));
      figure.replaceChildren(image);
    } catch (error) {
      const reason = error instanceof Refusal ? error.message : "The picture did not arrive.";
      figure.replaceChildren(element("p", { role: "alert" }, reason), element("button", { type: "button", onclick: load }, "Try again"));
    }
  };
  load();
  return figure;
}

function cellsOf(query, pictures) {
  const isPicture = ([name, cell]) => pictures.includes(name) && cell !== null && query.item !== null;
  const cells = Object.entries(query.x);
  const captioned = ([name]) =>
    element("div", {}, ...(pictures.length > 1 ? [element("div", { className: "quiet", dir: "auto" }, name)] : []), picture(query, name));
  const figures = cells.filter(isPicture).map(captioned);
  const rest = table(cells.filter((own) => !isPicture(own)).map(([name, cell]) => [name, shown(cell)]));
  return figures.length ? [element("div", { className: "split" }, ...figures), rest] : [rest];
}

function label(query, { answer: choices }, draft, send, pictures) {
  const subject = cellsOf(query, pictures);
  const keys = keysOf(choices);
  if (choices.length && (choices.length <= MOST_BUTTONS || choices.every((answer, n) => answer === keys[n]))) {
    const button = (answer, n) =>
      element("button", { type: "button", className: "main", onclick: () => send("tell", { answer }) }, answer, element("kbd", {}, keys[n]));
    const controls = choices.map(button);
    return { subject, controls, keys: new Map(keys.map((key, n) => [key, controls[n]])) };
  }
  const field = input(draft?.answer ?? "", { inputMode: choices.length ? "text" : "decimal" });
  const controls = [element("label", {}, "Answer", field), offering(choices, [field]), submit()];
  return { subject, controls, first: field, read: () => ({ answer: field.value }) };
}

function optimize({ x }, fields, draft, send) {
  const setting = Object.entries(x).map(([name, cell]) => [name, input(draft?.at?.[name] ?? shown(cell), { ariaLabel: name })]);
  const results = Object.keys(fields).map((name) => [name, input(draft?.typed?.[name] ?? "", { inputMode: "decimal" })]);
  const values = (pairs) => Object.fromEntries(pairs.map(([name, own]) => [name, own.value]));
  const read = () => {
    const typed = values(results);
    const at = values(setting.filter(([name, own]) => own.value !== shown(x[name])));
    return { answer: results.length > 1 ? typed : results[0][1].value, at, typed };
  };
  const failed = element("button", { type: "button", onclick: () => send("fail", read()) }, "It failed");
  return {
    subject: [element("p", {}, "Run this experiment. If a value had to differ, change it here."), table(setting)],
    controls: [...results.map(([name, own]) => element("label", {}, results.length > 1 || name !== "answer" ? name : "Result", own)), submit(), failed],
    first: results[0][1],
    read,
  };
}

function annotate({ x: { words, tags } }, { answer: choices }, draft) {
  const offered = tags.map((tag) => (tag === "_" ? "" : tag));
  const fields = (draft?.answer ?? offered).map((tag) => input(tag, { dir: "ltr" }));
  const mark = (own, n) => own.classList.toggle("changed", own.value !== offered[n]);
  fields.forEach((own, n) => {
    own.oninput = () => mark(own, n);
    mark(own, n);
  });
  const cards = words.map((word, n) => element("label", {}, element("span", {}, word), fields[n]));
  return {
    // The direction is that of the first letter, so the words of a Syriac sentence run leftward.
    subject: [element("div", { className: "sentence", dir: "auto" }, ...cards)],
    controls: [offering(choices, fields), submit(), element("span", { className: "quiet" }, "Tab goes to the next word.")],
    first: fields[0],
    glanceSeconds: 0.6, // Enter alone would vouch for every tag
    read: () => ({ answer: fields.map((own) => own.value) }),
  };
}

export const views = { label, optimize, annotate };
