// What both pages use. Text from the study only ever enters the page as text.

export const token = location.hash.slice(1);
export const $ = (selector) => document.querySelector(selector);
export const pause = (seconds) => new Promise((done) => setTimeout(done, 1000 * seconds));

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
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
    signal: AbortSignal.timeout(path === "tell" ? 20_000 : 600_000),
  });
  if (response.ok) return response;
  const { detail } = await response.json();
  throw response.status < 500 ? new Refusal(response.status, detail) : new Error(detail);
}

export async function persist(path, body, meanwhile = "The server cannot be reached. Trying again…") {
  for (let wait = 0.5; ; wait = Math.min(2 * wait, 5)) {
    try {
      const result = await (await call(path, body)).json();
      if (wait > 0.5) notice("");
      return result;
    } catch (error) {
      if (error instanceof Refusal) throw error;
      notice(meanwhile);
      await pause(wait);
    }
  }
}
