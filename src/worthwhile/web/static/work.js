// The work page: one query at a time. An answer is stored in the browser until the server has it.
import { $, Refusal, element, notice, persist } from "./shared.js";
import { views } from "./views.js";

const POLL_SECONDS = 10;
const KEPT = "The server cannot be reached. Your answer is kept on this device, and will be sent.";
const worker = (sessionStorage.worker ??= crypto.getRandomValues(new Uint32Array(3)).join("-"));
const done = []; // what can be undone, the latest last
let form, store, current, view, poll;
let isBusy = false;
let watched = 0; // milliseconds for which the current query was in sight, up to `since`
let since = 0;

function seconds() {
  return Math.round(watched + performance.now() - since) / 1000;
}

function show(query, draft, message = "") {
  clearTimeout(poll);
  current = query;
  sessionStorage[store] = JSON.stringify(query);
  view = query && views[form.kind](query, form.fields, draft, send);
  $("#message").textContent = query ? `${query.id}${query.item === null ? "" : `, item ${query.item}`}` : message;
  $("#message").className = query ? "quiet" : "";
  $("#subject").replaceChildren(...(view?.subject ?? []));
  $("#answers").replaceChildren(...(view?.controls ?? []));
  $("#skip").disabled = !query;
  $("#undo").disabled = !done.length;
  (view?.first ?? $("#subject")).focus({ preventScroll: true });
  scrollTo(0, 0);
  [watched, since] = [1000 * (draft?.seconds ?? 0), performance.now()];
}

// One thing at a time, so that a second key press cannot answer the next query unseen.
async function alone(work) {
  if (isBusy) return;
  isBusy = true;
  try {
    await work();
  } catch (error) {
    notice(error.message);
  } finally {
    isBusy = false;
  }
}

async function next() {
  const waiting = setTimeout(() => show(null, null, "Choosing what to ask next…"), current ? 150 : 5000);
  const [query] = await persist("ask", { worker }).finally(() => clearTimeout(waiting));
  show(query ?? null, null, "Nothing more is worth asking for now. Thank you. If that changes, it will appear here.");
  if (!query) poll = setTimeout(() => alone(next), 1000 * POLL_SECONDS);
}

// Whether the server took it. If it has a fault, it is shown again to be corrected.
async function deliver(name) {
  const sent = JSON.parse(localStorage[name] ?? "null");
  if (!sent) return true;
  const { typed, ...fields } = sent.draft;
  try {
    await persist(sent.path, { id: sent.query.id, ...fields }, KEPT);
    if (sent.path !== "skip") done.push(sent);
    localStorage.removeItem(name);
    return true;
  } catch (error) {
    if (error instanceof Refusal && error.status !== 401) localStorage.removeItem(name);
    show(sent.query, sent.path === "tell" ? sent.draft : null);
    notice(error.message);
    return false;
  }
}

function send(path, entered) {
  return alone(async () => {
    const name = `${store} ${current.id}`;
    const draft = path === "tell" ? { ...entered, seconds: seconds() } : {};
    localStorage[name] = JSON.stringify({ path, query: current, draft });
    sessionStorage.removeItem(store);
    notice("");
    if (!(await deliver(name))) return;
    if (form.kind === "annotate" && path === "tell") {
      form.fields.answer = [...new Set([...form.fields.answer, ...entered.answer])].sort();
    }
    await next();
  });
}

function undo() {
  return alone(async () => {
    const last = done.at(-1);
    if (!last) return;
    await persist("undo", { id: last.query.id });
    done.pop();
    show(last.query, last.path === "tell" ? last.draft : null);
    notice("That answer is taken back. Give it again.");
  });
}

async function listOpen() {
  const others = (await persist("pending")).filter((query) => query.id !== current?.id);
  const button = (query) => element("button", { onclick: () => alone(() => show(query)) }, `${query.id} ${query.item ?? ""}`);
  $("#open").replaceChildren(...(others.length ? others.slice(0, 200).map(button) : ["There are none."]));
}

function press(event) {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (event.repeat || event.ctrlKey || event.metaKey) return;
  const shortcut = event.altKey ? { KeyS: $("#skip"), KeyU: $("#undo") }[event.code] : view?.keys?.[event.key - 1];
  if (!shortcut) return;
  event.preventDefault();
  shortcut.click();
}

export async function startWork(given) {
  form = given;
  store = `worthwhile ${JSON.stringify([form.study, form.source])}`;
  $("#work").hidden = false;
  $("#skip").onclick = () => send("skip");
  $("#undo").onclick = undo;
  $("details").ontoggle = (event) => event.target.open && listOpen();
  $("form").onsubmit = (event) => {
    event.preventDefault();
    const empty = [...$("form").querySelectorAll("input")].find((own) => !own.value.trim());
    if (empty) empty.focus();
    else if (view?.read) send("tell", view.read());
  };
  addEventListener("keydown", press);
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) watched += performance.now() - since;
    since = performance.now();
  });
  await alone(async () => {
    const held = JSON.parse(sessionStorage[store] ?? "null");
    show(null, null, "Choosing what to ask next…");
    for (const name of Object.keys(localStorage).filter((own) => own.startsWith(`${store} `))) {
      if (!(await deliver(name))) return;
    }
    const isOpen = held && (await persist("pending")).some((query) => query.id === held.id);
    await (isOpen ? show(held) : next());
  });
}
