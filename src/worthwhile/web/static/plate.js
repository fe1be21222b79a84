// A plate's results, as a grid with a row for each well. It takes what is pasted from a spreadsheet.
import { hint, input, offering, shown, submit, values, withUnit } from "./fields.js";
import { element, notice } from "./shared.js";

const HELP = "Type the results, or paste a column into the first well. A well that is left blank stays open. For one that gave nothing, write: no result.";

// Fill the grid from one of its cells on. With one outcome, a block is read row by row, as a plate is laid out.
function paste(grid, row, column, text, names) {
  let lines = text.replace(/\r?\n$/, "").split(/\r\n|\r|\n/).map((line) => line.split("\t"));
  if ([...names, "result"].some((name) => name.toLowerCase() === lines[0][0].trim().toLowerCase())) lines.shift();
  if (names.length === 1) lines = lines.flat().map((cell) => [cell]);
  const [height, width] = [lines.length, Math.max(...lines.map((line) => line.length))];
  if (row + height > grid.length || column + width > names.length) {
    return notice(`That is ${height} by ${width} values, and from here there is room for ${grid.length - row} by ${names.length - column}. Nothing was pasted.`);
  }
  lines.forEach((line, n) => line.forEach((cell, m) => (grid[row + n][column + m].value = cell.trim())));
  notice("");
  grid[row][column].dispatchEvent(new Event("input", { bubbles: true }));
}

export function plate({ wells, draft }, form) {
  const names = Object.keys(form.fields);
  const titleOf = (name) => (name === "answer" && names.length === 1 ? "Result" : name);
  const inputs = Object.keys(wells[0].x);
  const shared = inputs.filter((name) => wells.every(({ x }) => x[name] === wells[0].x[name]));
  const varied = inputs.filter((name) => !shared.includes(name));
  const grid = wells.map(({ id, well }) =>
    names.map((name) => input(draft?.typed?.[id]?.[name] ?? "", { ariaLabel: `${titleOf(name)} in well ${well}`, name: `Well ${well}` })),
  );
  grid.forEach((cells, row) =>
    cells.forEach((cell, column) => {
      cell.onpaste = (event) => {
        const text = event.clipboardData.getData("text");
        if (!/[\t\r\n]/.test(text)) return;
        event.preventDefault();
        paste(grid, row, column, text, names);
      };
      cell.onkeydown = (event) => {
        const step = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (!step) return;
        event.preventDefault();
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) cell.form.requestSubmit();
        else grid[row + step]?.[column].focus();
      };
    }),
  );
  const heading = (text, said) => element("th", { scope: "col", dir: "auto" }, text, said ? element("span", { className: "quiet" }, said) : null);
  const head = element("tr", {}, heading("Well"), ...names.map((name) => heading(titleOf(name), hint(form, name))), ...varied.map((name) => heading(name)));
  const line = ({ well, x }, row) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, well),
      ...grid[row].map((cell) => element("td", {}, cell)),
      ...varied.map((name) => element("td", { dir: "auto" }, withUnit(form, name, shown(x[name])))),
    );
  const table = element("table", { className: "plate" }, element("thead", {}, head), element("tbody", {}, ...wells.map(line)));
  const lists = names.map((name, n) => offering(form.fields[name], form.fields[name].length ? grid.map((cells) => cells[n]) : [], `choices-${n}`));
  const read = () => {
    const typed = Object.fromEntries(wells.map(({ id }, row) => [id, Object.fromEntries(names.map((name, n) => [name, grid[row][n].value]))]));
    const filled = Object.entries(typed).filter(([, own]) => Object.values(own).some((cell) => cell.trim()));
    return { typed, answers: Object.fromEntries(filled.map(([id, own]) => [id, names.length > 1 ? own : own[names[0]]])) };
  };
  return {
    subject: [
      ...(shared.length ? [element("p", {}, "In every well:"), values(shared.map((name) => [name, withUnit(form, name, wells[0].x[name])]))] : []),
      element("div", { className: "scroll" }, table),
    ],
    controls: [element("p", { className: "quiet" }, HELP), ...lists, submit("Send the results", "Ctrl+Enter")],
    first: grid[0][0],
    path: "plate",
    read,
    lacking: () => (Object.keys(read().answers).length ? null : grid[0][0]),
  };
}
