// The owner's payoffs, prices and budget. A change is previewed before it can be saved.
import { $, element, explained, json } from "./shared.js";

const LONG = 28; // characters, from which a formula gets a line of its own
let version;
let fields = [];
let edits = 0; // so that a preview of earlier values is not shown

const form = () => $("#prices form");
const changes = () => fields.filter(({ input, value }) => input.value.trim() !== value).map(({ key, input }) => ({ key, value: input.value }));
const say = (className, ...parts) => $("#preview").replaceChildren(element("div", { className }, ...parts));

function show(given) {
  version = given.version;
  fields = given.fields.map((own) => ({ ...own, input: element("input", { value: own.value, autocomplete: "off", spellcheck: false, placeholder: own.is_optional ? "none" : "" }) }));
  const labelled = ({ label, input, value }) => element("label", { className: value.length > LONG ? "long" : "" }, element("span", { dir: "auto" }, label), input);
  const group = (name) => element("fieldset", {}, element("legend", {}, `${name}, in ${given.unit}`), ...fields.filter((own) => own.group === name).map(labelled));
  $("#fields").replaceChildren(...[...new Set(fields.map((own) => own.group))].map(group));
  $("#preview").replaceChildren();
  form().elements.save.disabled = true;
}

// What has been typed and not yet saved is kept, unless the owner asks for the saved prices.
export async function loadPrices(isAsked) {
  if (!isAsked && changes().length) return;
  await json("prices").then(show, (error) => say("warning", explained(error)));
}

async function preview() {
  const edit = edits;
  if (!changes().length) return say("", "Nothing has been changed.");
  say("", "Working it out…");
  try {
    const { now, then } = await json("preview", { version, changes: changes() });
    if (edit !== edits) return;
    const net = then.net === null ? "" : ` The net gain so far would be ${then.net}, against ${now.net}.`;
    const before = element("p", { className: "quiet" }, `As saved, it says: ${now.title}. ${now.reason}`);
    say(`verdict ${then.verdict}`, element("p", {}, "With these prices: ", element("b", {}, `${then.title}.`), ` ${then.reason}${net}`), before, element("p", {}, "Nothing is saved yet."));
    form().elements.save.disabled = false;
  } catch (error) {
    if (edit === edits) say("warning", explained(error));
  }
}

async function save() {
  try {
    show(await json("prices", { version, changes: changes() }));
    say("verdict continue", "Saved. The study now uses these prices.");
    form().elements.preview.focus();
  } catch (error) {
    say("warning", explained(error));
  }
}

export function startPrices() {
  form().onsubmit = (event) => {
    event.preventDefault();
    preview();
  };
  form().oninput = () => {
    edits += 1;
    form().elements.save.disabled = true;
    $("#preview").replaceChildren();
    for (const { input, value } of fields) input.classList.toggle("changed", input.value.trim() !== value);
  };
  form().elements.save.onclick = save;
  form().elements.load.onclick = () => loadPrices(true);
}
