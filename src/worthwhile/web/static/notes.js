// A labeller's note to the owner, which can propose an outcome that is missing.
import { $, explained, json, notice } from "./shared.js";

const drafts = new Map();

// `skip` is called once a missing outcome has been proposed, since no answer would be right.
export function takeNote(query, canPropose, skip) {
  const dialog = $("#noting");
  const form = dialog.querySelector("form");
  const { note, proposed, cancel } = form.elements;
  const problem = form.querySelector("[role=alert]");
  [note.value, proposed.value] = drafts.get(query.id) ?? ["", ""];
  problem.textContent = "";
  $("#proposing").hidden = !canPropose;
  form.oninput = () => drafts.set(query.id, [note.value, proposed.value]);
  cancel.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await json("note", { id: query.id, note: note.value, proposed: proposed.value });
    } catch (error) {
      problem.textContent = explained(error);
      return;
    }
    drafts.delete(query.id);
    dialog.close();
    if (proposed.value.trim()) await skip();
    notice("The owner will see your note. Thank you.");
  };
  dialog.showModal();
}
