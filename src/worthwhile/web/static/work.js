// The work page: one query at a time. An answer is stored in the browser until the server has it.
import { clock } from "./clock.js";
import { takeNote } from "./notes.js";
import { resume } from "./session.js";
import { $, Refusal, element, json, notice, persist } from "./shared.js";
import { views } from "./views.js";

const POLL_SECONDS = 10;
const FORM_SECONDS = 30; // after which the question and the outcomes are fetched again
const GLANCE_SECONDS = 0.35; // nobody has read a query sooner, so such a press was for the last one
const DOUBTED = 409;
const KEPT = "Your answer is kept on this device, and will be sent.";
const CHOOSING = "Choosing what to ask next…";
const NOTHING = "Nothing more is worth asking for now. Thank you. If that changes, it will appear here.";
const RUNNING = "This experiment has been started already. Enter its result when you have it.";
let form, outbox, session, current, view, poll, glance;
let isBusy = false;

// An entry is one query, or a plate's wells under the first of them.
const entryOf = (queries) => ({ query: queries[0], ...(queries[0].well ? { wells: queries } : {}) });
const idsOf = ({ query, wells }) => (wells ?? [query]).map(({ id }) => id);
const toldIn = (entry) => (entry.path === "plate" ? Object.keys(entry.draft.answers) : [entry.query.id]);

function titleOf({ query, wells }) {
  if (wells) return `${query.id} to ${wells.at(-1).id}: ${wells.length} ${wells.length === 1 ? "well" : "wells"} to fill in`;
  return `${query.id}${query.item === null ? "" : `, item ${query.item}`}`;
}

// Several people can share a link, so this browser counts its own answers.
function count(more) {
  const name = `worthwhile-count ${outbox}`;
  const own = (localStorage[name] = Math.max(0, Number(localStorage[name] ?? 0) + more));
  form.answered = Math.max(0, form.answered + more);
  $("#count").textContent = ` · You have answered ${own}${form.answered > own ? `, of ${form.answered} in all` : ""}`;
}

function useForm(given) {
  form = given;
  $("#question").textContent = form.question;
  $("#instructions").hidden = !form.instructions;
  $("#instructions p").textContent = form.instructions ?? "";
  $("#answering").className = form.kind;
  count(0);
}

// Mark the field that a refusal is about, and go to it.
function pointAt(message) {
  const fields = [...$("#answering").querySelectorAll("input")];
  const isNamed = ({ name }) => name && [":", " "].some((end) => message.replace(/^'(.*?)'/, "$1").toLowerCase().startsWith(name.toLowerCase() + end));
  const quoted = message.match(/'(.+?)'/)?.[1];
  const field = fields.find(isNamed) ?? fields.find(({ value }) => quoted && value.includes(quoted));
  if (!field) return;
  field.ariaInvalid = "true";
  field.focus();
}

// Keep what has been typed for the query in sight, and its time.
function remember() {
  if (current) Object.assign(current, { draft: view.read?.(), seconds: clock.seconds() });
  session.save();
}

function show(entry, message = "") {
  const query = entry?.query;
  clearInterval(poll);
  current = entry;
  view = query && views[form.kind](entry, form, send);
  $("#message").textContent = query ? titleOf(entry) : message;
  $("#message").className = query ? "quiet" : "";
  $("#subject").replaceChildren(...(view?.subject ?? []));
  $("#answers").replaceChildren(...(view?.controls ?? []));
  $("#skip").disabled = $("#pause").disabled = $("#note").disabled = !query;
  $("#question").hidden = !query;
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
  $("#answering").hidden = isPaused;
  (isPaused ? $("#resume") : (view?.first ?? $("#subject"))).focus({ preventScroll: true });
}

// Take no answer until the new query can have been seen, so that a double press answers only once.
function holdBack() {
  const mark = (value) => $("#answering").querySelectorAll("#answers button, #skip").forEach((own) => (own.ariaDisabled = value));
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
  const queries = await persist("ask", { worker: session.state.worker }).finally(() => clearTimeout(waiting));
  if (queries.length) return open(entryOf(queries));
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
  const entry = known ?? { query: sent.query, wells: sent.wells, draft: sent.draft, seconds: fields.seconds };
  try {
    if (sent.path === "plate") await persist("plate", fields, KEPT);
    else for (const id of idsOf(entry)) await persist(sent.path, { id, ...fields }, KEPT);
  } catch (error) {
    if (error instanceof Refusal && error.status !== 401) localStorage.removeItem(name);
    await refreshForm();
    open(entry);
    notice(error.message);
    pointAt(error.message);
    $("#confirm").hidden = error.status !== DOUBTED;
    $("#confirm").onclick = () => send(sent.path, view.read(), true);
    return false;
  }
  close(entry);
  session.state.done.push({ ...entry, wasRunning: false, path: sent.path });
  if (["tell", "plate"].includes(sent.path)) count(toldIn(session.state.done.at(-1)).length);
  session.save();
  localStorage.removeItem(name);
  return true;
}

function send(path, entered, confirmed = false) {
  if (glance || !current) return;
  return alone(async () => {
    remember();
    const { query, wells, seconds } = current;
    const drafts = { tell: { ...entered, seconds, confirmed }, plate: { ...entered, confirmed }, fail: { at: entered?.at, confirmed }, skip: {} };
    localStorage[`${outbox} ${query.id}`] = JSON.stringify({ path, query, wells, draft: drafts[path] });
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
    try {
      if (last.path !== "skip") for (const id of toldIn(last)) await persist("undo", { id });
    } catch (error) {
      if (error.status === 400) session.state.done.pop(); // so that the next undo reaches the one before
      throw error;
    }
    if (["tell", "plate"].includes(last.path)) count(-toldIn(last).length);
    open(session.state.done.pop());
    notice(last.path === "skip" ? "Here is the one that you skipped." : "That answer is taken back. Give it again.");
  });
}

// The owner may have edited the study. If this fails, the form that is in hand still serves.
const refreshForm = () => json("form").then(useForm, () => {});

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
      open(session.state.open.find((own) => own.query.id === query.id) ?? entryOf([query]));
    });
  const others = (await persist("pending")).filter(({ id }) => !(current && idsOf(current).includes(id)));
  const button = (query) => element("button", { onclick: () => takeUp(query) }, `${query.id} ${query.well ?? query.item ?? ""}`);
  $("#open").replaceChildren(...(others.length ? others.slice(0, 200).map(button) : ["There are none."]));
}

function press(event) {
  if ($("#noting").open) return;
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (event.repeat || event.ctrlKey || event.metaKey) return;
  const isPaused = $("#answering").hidden;
  const withAlt = isPaused ? { KeyP: "#resume" } : { KeyS: "#skip", KeyU: "#undo", KeyP: "#pause", KeyN: "#note", KeyY: "#confirm" };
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
  state.open = state.open.filter((own) => own.path === "skip" || idsOf(own).every((each) => pending.some(({ id }) => id === each)));
  if (form.kind === "optimize" && !state.open.length && !pending[0]?.well) {
    state.open = pending.filter(({ id }) => isMine(id)).map((query) => ({ query, wasRunning: true })).reverse();
    if (state.open.length) notice(RUNNING);
  }
  await next();
}

export async function startWork(given) {
  outbox = `worthwhile ${JSON.stringify([given.study, given.source])}`;
  useForm(given);
  $("#instructions").open = !Number(localStorage[`worthwhile-count ${outbox}`]);
  setInterval(() => document.hidden || isBusy || refreshForm(), 1000 * FORM_SECONDS);
  session = await resume();
  $("#work").hidden = false;
  $("#skip").onclick = () => send("skip");
  $("#undo").onclick = undo;
  $("#note").onclick = () => takeNote(current.query, form.kind === "label" && form.fields.answer.length > 0, () => send("skip"));
  $("#another").onclick = startAnother;
  $("#pause").onclick = () => setPaused(true);
  $("#resume").onclick = () => setPaused(false);
  $("#left").ontoggle = (event) => event.target.open && listOpen();
  $("#answering").oninput = ({ target }) => {
    target.ariaInvalid = null;
    $("#confirm").hidden = true;
    remember();
  };
  $("#answering").onsubmit = (event) => {
    event.preventDefault();
    if (view?.lacking?.()) view.lacking().focus();
    else if (view?.read) send(view.path ?? "tell", view.read());
  };
  addEventListener("keydown", press);
  addEventListener("pagehide", () => {
    remember();
    session.release();
  });
  clock.watch((isIdle) => ($("#idle").hidden = !(isIdle && current && form.kind !== "optimize")));
  await alone(pickUp);
}
