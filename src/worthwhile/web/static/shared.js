// What both pages use. Text from the study only ever enters the page as text.

export const token = location.hash.slice(1);
export const $ = (selector) => document.querySelector(selector);
export const pause = (seconds) => new Promise((done) => setTimeout(done, 1000 * seconds));

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((own) => own !== null));
  return made;
}

export function notice(text) {
  $("#notice").textContent = text;
}

// The server understood and said no, so sending the same again is no use.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function call(path, body) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${encodeURIComponent(token)}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(["tell", "plate"].includes(path) ? 20_000 : 600_000),
  });
  if (response.ok) return response;
  // A proxy's own refusal is not JSON.
  const { detail } = await response.json().catch(() => ({ detail: `The request was refused, with status ${response.status}.` }));
  throw response.status < 500 ? new Refusal(response.status, detail) : Object.assign(new Error(detail), { status: response.status });
}

export const json = async (path, body) => (await call(path, body)).json();

// What went wrong, in words. A server that is slow or busy has been reached.
export function explained(error) {
  if (error instanceof Refusal) return error.message;
  return error.name === "TimeoutError" || [503, 504].includes(error.status) ? "The server is busy." : "The server cannot be reached.";
}

export async function persist(path, body, meanwhile = "Trying again…") {
  for (let wait = 0.5; ; wait = Math.min(2 * wait, 5)) {
    try {
      const result = await json(path, body);
      if (wait > 0.5) notice("");
      return result;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      notice(`${explained(error)} ${meanwhile}`);
      await pause(wait);
    }
  }
}
