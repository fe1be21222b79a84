// What one tab is working on, kept in the browser so that it outlasts a reload or a closed tab.
//
// A session has its `worker` name at the server, the `tab` that has it now, the `open` entries with
// the one in sight last, and the `done` ones that can be undone. An entry has a `query`, the `draft`
// that has been typed, and the `seconds` spent. No two tabs have the same session.
import { pause, token } from "./shared.js";

const PREFIX = `worthwhile-session ${token.slice(0, 8)} `;
const REPLY_SECONDS = 0.4;
const MOST_DONE = 20;
const randomName = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
const stored = (name) => JSON.parse(localStorage[name] ?? "null");
const tab = randomName();

// The tabs that are still alive. A duplicate of a tab has its storage, so the others must be asked.
async function liveTabs(sessions) {
  const channel = new BroadcastChannel(PREFIX);
  const alive = new Set();
  channel.onmessage = ({ data }) => (data === "who" ? channel.postMessage(tab) : alive.add(data));
  if (sessions.some((own) => own.tab)) {
    channel.postMessage("who");
    await pause(REPLY_SECONDS);
  }
  return alive;
}

// This tab's own session or a new one, with the open entries of any tabs that have been closed.
// `elsewhere` are the ids of the queries that other tabs have open.
export async function resume() {
  const every = () => Object.keys(localStorage).filter((name) => name.startsWith(PREFIX)).map(stored);
  const alive = await liveTabs(every());
  const sessions = every();
  const free = sessions.filter((own) => !alive.has(own.tab));
  const mine = free.find((own) => own.worker === sessionStorage.worker) ?? free[0];
  const others = free.filter((own) => own !== mine);
  const state = { worker: randomName(), open: [], done: [], ...mine, tab };
  state.open.unshift(...others.flatMap((own) => own.open));
  const name = PREFIX + state.worker;
  const write = () => (localStorage[name] = JSON.stringify({ ...state, done: state.done.slice(-MOST_DONE) }));
  write();
  for (const own of others) localStorage.removeItem(PREFIX + own.worker);
  sessionStorage.worker = state.worker;

  // A tab that was asleep, and so taken for closed, starts again.
  const isMine = () => stored(name)?.tab === tab;
  addEventListener("storage", (event) => event.key === name && !isMine() && location.reload());
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  return {
    state,
    elsewhere: new Set(sessions.filter((own) => alive.has(own.tab)).flatMap((own) => own.open.map(({ query }) => query.id))),
    save: () => isMine() && write(),
    release() {
      state.tab = null;
      this.save();
    },
  };
}
