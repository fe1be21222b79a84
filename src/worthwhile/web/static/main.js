import { startOwner } from "./owner.js";
import { $, notice, persist } from "./shared.js";
import { startWork } from "./work.js";

addEventListener("hashchange", () => location.reload());
try {
  const form = await persist("form");
  document.title = $("h1").textContent = form.study;
  $("#who").textContent = form.source ?? "Owner";
  await (form.source === null ? startOwner : startWork)(form);
} catch (error) {
  notice(error.message);
}
