// The work page: one query at a time. An answer is stored in the browser until the server has it.
import { clock } from "./clock.js";
import { resume } from "./session.js";
import { $, Refusal, element, notice, persist } from "./shared.js";
import { views } from "./views.js";

const POLL_SECONDS = 10;
const GLANCE_SECONDS = 0.35; // nobody has read a query sooner, so such a press was for the last one
const DOUBTED = 409;
const KEPT = "The server cannot be reached. Your answer is kept on this device, and will be sent.";
const CHOOSING = "Choosing what to ask next…";
const NOTHING = "Nothing more is worth asking for now. Thank you. If that changes, it will appear here.";
const RUNNING = "This experiment has been started already. Enter its result when you have it.";
let form, outbox, session, current, view, poll, glance;
let isBusy = false;

// Keep what has been typed for the query in sight, and its time.
function remember() {
  if (current) Object.assign(current, { draft: view.read?.(), seconds: clock.seconds() });
  session.save();
}

function show(entry, message = "") {
  const query = entry?.query;
  clearInterval(poll);
  current = entry;
  view = query && views[form.kind](query, form.fields, entry.draft, send, form.pictures);
  $("#message").textContent = query ? `${query.id}${query.item === null ? "" : `, item ${query.item}`}` : message;
  $("#message").className = query ? "quiet" : "";
  $("#subject").replaceChildren(...(view?.subject ?? []));
  $("#answers").replaceChildren(...(view?.controls ?? []));
  $("#skip").disabled = $("#pause").disabled = !query;
  $("#undo").disabled = !session.state.done.length;
  $("#confirm").hidden = true;
  $("#another").hidden = !entry?.wasRunning;
  clock.start(entry?.seconds ?? 0);
  setPaused(false);
  scrollTo(0, 0);
  session.save();
}

// Put an entry in sight. The one that was there comes back after it.
function open(entry) {
  close(entry);
  session.state.open.push(entry);
  show(entry);
}

function close({ query }) {
  session.state.open = session.state.open.filter((own) => own.query.id !== query.id);
}

function setPaused(isPaused) {
  clock.pause(isPaused);
  $("#paused").hidden = !isPaused;
  $("form").hidden = isPaused;
  (isPaused ? $("#resume") : (view?.first ?? $("#subject"))).focus({ preventScroll: true });
}

// Take no answer until the new query can have been seen, so that a double press answers only once.
function holdBack() {
  const mark = (value) => $("form").querySelectorAll("#answers button, #skip").forEach((own) => (own.ariaDisabled = value));
  clearTimeout(glance);
  mark("true");
  glance = setTimeout(() => mark((glance = null)), 1000 * (view?.glanceSeconds ?? GLANCE_SECONDS));
}

// One thing at a time.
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
  if (session.state.open.length) return show(session.state.open.at(-1));
  const waiting = setTimeout(() => show(null, CHOOSING), view ? 150 : 5000);
  current = null;
  const [query] = await persist("ask", { worker: session.state.worker }).finally(() => clearTimeout(waiting));
  if (query) return open({ query });
  show(null, NOTHING);
  // A page that is out of sight would open a query that nobody sees.
  poll = setInterval(() => document.hidden || alone(next), 1000 * POLL_SECONDS);
}

// Whether the server took what is stored under `name`. If not, it is shown again to be corrected.
async function deliver(name) {
  const sent = JSON.parse(localStorage[name] ?? "null");
  if (!sent) return true;
  const { typed, ...fields } = sent.draft;
  const known = session.state.open.find((own) => own.query.id === sent.query.id);
  const entry = known ?? { query: sent.query, draft: sent.draft, seconds: fields.seconds };
  try {
    await persist(sent.path, { id: sent.query.id, ...fields }, KEPT);
  } catch (error) {
    if (error instanceof Refusal && error.status !== 401) localStorage.removeItem(name);
    open(entry);
    notice(error.message);
    $("#confirm").hidden = error.status !== DOUBTED;
    $("#confirm").onclick = () => send(sent.path, view.read(), true);
    return false;
  }
  close(entry);
  session.state.done.push({ ...entry, wasRunning: false, path: sent.path });
  session.save();
  localStorage.removeItem(name);
  return true;
}

function send(path, entered, confirmed = false) {
  if (glance || !current) return;
  return alone(async () => {
    remember();
    const { query, seconds } = current;
    const draft = { tell: { ...entered, seconds, confirmed }, fail: { at: entered?.at, confirmed }, skip: {} }[path];
    localStorage[`${outbox} ${query.id}`] = JSON.stringify({ path, query, draft });
    notice("");
    if (!(await deliver(`${outbox} ${query.id}`))) return;
    if (form.kind === "annotate" && path === "tell") {
      form.fields.answer = [...new Set([...form.fields.answer, ...entered.answer])].sort();
    }
    await next();
    holdBack();
  });
}

// A skip needs no undoing at the server, which takes an answer to a skipped query.
function undo() {
  return alone(async () => {
    const last = session.state.done.at(-1);
    if (!last) return;
    remember();
    if (last.path !== "skip") await persist("undo", { id: last.query.id });
    open(session.state.done.pop());
    notice(last.path === "skip" ? "Here is the one that you skipped." : "That answer is taken back. Give it again.");
  });
}

function startAnother() {
  return alone(async () => {
    close(current);
    notice("");
    await next();
  });
}

async function listOpen() {
  const takeUp = (query) =>
    alone(() => {
      remember();
      open(session.state.open.find((own) => own.query.id === query.id) ?? { query });
    });
  const others = (await persist("pending")).filter((query) => query.id !== current?.query.id);
  const button = (query) => element("button", { onclick: () => takeUp(query) }, `${query.id} ${query.item ?? ""}`);
  $("#open").replaceChildren(...(others.length ? others.slice(0, 200).map(button) : ["There are none."]));
}

function press(event) {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (event.repeat || event.ctrlKey || event.metaKey) return;
  const isPaused = $("form").hidden;
  const withAlt = isPaused ? { KeyP: "#resume" } : { KeyS: "#skip", KeyU: "#undo", KeyP: "#pause", KeyY: "#confirm" };
  const shortcut = event.altKey ? withAlt[event.code] && $(withAlt[event.code]) : !isPaused && view?.keys?.get(event.key);
  if (!shortcut || shortcut.hidden) return;
  event.preventDefault();
  shortcut.click();
}

// Send what was left unsent, and go on with what was left open.
async function pickUp() {
  show(null, CHOOSING);
  const isMine = (id) => !session.elsewhere.has(id);
  for (const name of Object.keys(localStorage).filter((own) => own.startsWith(`${outbox} `))) {
    if (isMine(name.slice(outbox.length + 1)) && !(await deliver(name))) return;
  }
  const { state } = session;
  const pending = state.open.length || form.kind === "optimize" ? await persist("pending") : [];
  state.open = state.open.filter((own) => own.path === "skip" || pending.some(({ id }) => id === own.query.id));
  if (form.kind === "optimize" && !state.open.length) {
    state.open = pending.filter(({ id }) => isMine(id)).map((query) => ({ query, wasRunning: true })).reverse();
    if (state.open.length) notice(RUNNING);
  }
  await next();
}

export async function startWork(given) {
  form = given;
  outbox = `worthwhile ${JSON.stringify([form.study, form.source])}`;
  session = await resume();
  $("#work").hidden = false;
  $("#skip").onclick = () => send("skip");
  $("#undo").onclick = undo;
  $("#another").onclick = startAnother;
  $("#pause").onclick = () => setPaused(true);
  $("#resume").onclick = () => setPaused(false);
  $("details").ontoggle = (event) => event.target.open && listOpen();
  $("form").oninput = () => {
    $("#confirm").hidden = true;
    remember();
  };
  $("form").onsubmit = (event) => {
    event.preventDefault();
    const empty = [...$("form").querySelectorAll("input")].find((own) => !own.value.trim());
    if (empty) empty.focus();
    else if (view?.read) send("tell", view.read());
  };
  addEventListener("keydown", press);
  addEventListener("pagehide", () => {
    remember();
    session.release();
  });
  clock.watch((isIdle) => ($("#idle").hidden = !(isIdle && current && form.kind !== "optimize")));
  await alone(pickUp);
}
