// Find one of many outcomes by typing a few letters of its name or its description.
import { input } from "./fields.js";
import { element } from "./shared.js";

const MOST_LISTED = 7;
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_\-/.]+/g, " ").trim();

// The outcomes that have every typed word, with the closest names first.
function matches(outcomes, typed) {
  const whole = plain(typed);
  const words = whole.split(" ");
  const rank = ({ name, spelled, described }) => {
    if (name === typed.trim()) return 0;
    if (spelled.startsWith(whole)) return spelled === whole ? 1 : 2;
    if (words.every((word) => ` ${spelled}`.includes(` ${word}`))) return 3;
    if (words.every((word) => spelled.includes(word))) return 4;
    return words.every((word) => described.includes(word)) ? 5 : null;
  };
  const ranked = outcomes.map((own) => [rank(own), own]).filter(([place]) => place !== null);
  return ranked.sort(([a], [b]) => a - b).map(([, own]) => own);
}

// A combobox. Nothing is selected until something is typed or an arrow is pressed.
export function picker(names, descriptions, typed, choose) {
  const outcomes = names.map((name) => {
    const description = Object.hasOwn(descriptions, name) ? descriptions[name] : "";
    return { name, description, spelled: plain(name), described: plain(`${name} ${description}`) };
  });
  const field = input(typed, { role: "combobox", ariaAutoComplete: "list", dir: "auto" });
  const list = element("ul", { id: "outcomes", role: "listbox", ariaLabel: "Answers that match" });
  const count = element("div", { className: "quiet", role: "status" });
  let found, selected;
  field.setAttribute("aria-controls", list.id);

  function draw() {
    const first = Math.max(0, selected - MOST_LISTED + 1);
    const option = ({ name, description }, n) =>
      element(
        "li",
        { id: `outcome-${first + n}`, role: "option", dir: "auto", ariaSelected: String(first + n === selected), onclick: () => choose(name) },
        name,
        description ? element("small", {}, description) : null,
      );
    list.replaceChildren(...found.slice(first, first + MOST_LISTED).map(option));
    list.hidden = !found.length;
    field.ariaExpanded = String(found.length > 0);
    if (found[selected]) field.setAttribute("aria-activedescendant", `outcome-${selected}`);
    else field.removeAttribute("aria-activedescendant");
  }

  function search() {
    found = matches(outcomes, field.value);
    selected = field.value.trim() ? 0 : -1;
    count.textContent = found.length ? `${found.length} of ${names.length} match.` : "None matches. If an answer is missing, press Note to propose it.";
    draw();
  }

  field.addEventListener("input", search);
  field.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    selected = Math.min(Math.max(selected + step, 0), found.length - 1);
    draw();
  });
  search();
  const whole = element("div", { className: "picker" }, element("label", {}, "Type a few letters of the answer", field), list, count);
  return { whole, field, chosen: () => found[selected]?.name };
}
