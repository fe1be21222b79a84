// How each kind of entry is shown. A view has its `subject` and its `controls`. `read` gives what has
// been entered, and `lacking` a field that must be filled in first. An entry's `draft` is what was
// entered before, if anything was. `keys` maps keys to the controls that they press.
import { hint, input, labelled, offering, shown, submit, values, withUnit } from "./fields.js";
import { picker } from "./picker.js";
import { plate } from "./plate.js";
import { Refusal, call, element } from "./shared.js";

const MOST_BUTTONS = 9;
const DIGITS = [..."1234567890"];
const firstBlank = (fields) => fields.find((own) => !own.value.trim());

// An outcome that is a digit has that key. The others share the keys that are left, in order.
function keysOf(choices) {
  const own = (answer) => DIGITS.find((digit) => answer.trim() !== "" && Number(answer) === Number(digit));
  const left = DIGITS.filter((digit) => !choices.some((answer) => own(answer) === digit));
  return choices.map((answer) => own(answer) ?? left.shift());
}

// A picture is fetched with the token, which an <img> could not send. Its path is not shown, since
// a file's name often gives the answer away.
export function picture({ id, item }, column) {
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

function cellsOf(query, form) {
  const { pictures } = form;
  const isPicture = ([name, cell]) => pictures.includes(name) && cell !== null && query.item !== null;
  const cells = Object.entries(query.x);
  const captioned = ([name]) =>
    element("div", {}, pictures.length > 1 ? element("div", { className: "quiet", dir: "auto" }, name) : null, picture(query, name));
  const figures = cells.filter(isPicture).map(captioned);
  const rest = cells.filter((own) => !isPicture(own)).map(([name, cell]) => [name, withUnit(form, name, cell)]);
  return [...(figures.length ? [element("div", { className: "split" }, ...figures)] : []), ...(rest.length ? [values(rest)] : [])];
}

function label({ query, draft }, form, send) {
  const [subject, choices] = [cellsOf(query, form), form.fields.answer];
  const keys = keysOf(choices);
  if (!choices.length) {
    const field = input(draft?.answer ?? "", { inputMode: form.ranges.answer?.[0] >= 0 ? "decimal" : "text" });
    const controls = [labelled(form, "answer", "Answer", field), submit()];
    return { subject, controls, first: field, read: () => ({ answer: field.value }), lacking: () => firstBlank([field]) };
  }
  if (choices.length <= MOST_BUTTONS || choices.every((answer, n) => answer === keys[n])) {
    const isDescribed = Object.values(form.descriptions).some(Boolean);
    const button = (answer, n) =>
      element(
        "button",
        { type: "button", className: isDescribed ? "main described" : "main", ariaKeyShortcuts: keys[n], onclick: () => send("tell", { answer }) },
        answer,
        element("kbd", {}, keys[n]),
        isDescribed && form.descriptions[answer] ? element("small", {}, form.descriptions[answer]) : null,
      );
    const controls = choices.map(button);
    return { subject, controls, keys: new Map(keys.map((key, n) => [key, controls[n]])) };
  }
  const { whole, field, chosen } = picker(choices, form.descriptions, draft?.typed ?? draft?.answer ?? "", (answer) => send("tell", { answer }));
  return { subject, controls: [whole, submit()], first: field, read: () => ({ answer: chosen(), typed: field.value }), lacking: () => (chosen() === undefined ? field : null) };
}

function optimize(entry, form, send) {
  if (entry.wells) return plate(entry, form);
  const [{ x }, { draft }] = [entry.query, entry];
  const setting = form.inputs.filter((name) => Object.hasOwn(x, name)).map((name) => [name, input(draft?.at?.[name] ?? shown(x[name]), { ariaLabel: name, name })]);
  const results = Object.keys(form.fields).map((name) => [name, input(draft?.typed?.[name] ?? "", { name })]);
  const typedIn = (pairs) => Object.fromEntries(pairs.map(([name, own]) => [name, own.value]));
  const read = () => {
    const typed = typedIn(results);
    const at = typedIn(setting.filter(([name, own]) => own.value !== shown(x[name])));
    return { answer: results.length > 1 ? typed : results[0][1].value, at, typed };
  };
  const choicesOf = (name) => [form.levels[name], form.fields[name]].find((own) => own?.length);
  const lists = [...setting, ...results].flatMap(([name, own], n) => (choicesOf(name) ? [offering(choicesOf(name), [own], `choices-${n}`)] : []));
  const names = Object.entries(x).filter(([name]) => !form.inputs.includes(name)).map(([name, cell]) => [name, shown(cell)]);
  const rows = setting.map(([name, own]) => [name, own, element("span", { className: "quiet range" }, hint(form, name))]);
  const help = `For a value below a detection limit, write as in <0.5.${results.length > 1 ? " Leave out what was not measured." : ""}`;
  return {
    subject: [values([...names, ...rows]), element("p", { className: "quiet" }, "If a value had to differ, change it here."), ...lists],
    controls: [
      ...results.map(([name, own]) => labelled(form, name, results.length > 1 || name !== "answer" ? name : "Result", own)),
      ...(results.every(([name]) => choicesOf(name)) ? [] : [element("p", { className: "quiet" }, help)]),
      submit(),
      element("button", { type: "button", onclick: () => send("fail", read()) }, "It failed"),
    ],
    first: results[0][1],
    read,
    lacking: () => firstBlank(setting.map(([, own]) => own)) ?? (results.every(([, own]) => !own.value.trim()) ? results[0][1] : null),
  };
}

function annotate({ query, draft }, form) {
  const [{ words, tags }, choices] = [query.x, form.fields.answer];
  const offered = tags.map((tag) => (tag === "_" ? "" : tag));
  const fields = (draft?.answer ?? offered).map((tag, n) => input(tag, { dir: "ltr", name: `Word ${n + 1}` }));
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
    lacking: () => firstBlank(fields),
  };
}

export const views = { label, optimize, annotate };
