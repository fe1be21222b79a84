// The links that let people in. The server keeps only their digests, so a new one is shown just once.
import { $, element, explained, json, notice } from "./shared.js";

const created = new Map(); // the addresses of the links that were made on this page, by id
const isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
const LOCAL = "This address works only on this computer. To let others in, start the server with --host 0.0.0.0, or behind a proxy, and open this page at that address.";

async function copy(field, button) {
  field.select();
  // The clipboard's own interface is missing on plain HTTP, where only the older command works.
  const isCopied = await (navigator.clipboard?.writeText(field.value).then(() => true, () => false) ?? document.execCommand("copy"));
  button.textContent = isCopied ? "Copied" : "Press Ctrl+C to copy";
}

async function change(path, body) {
  try {
    const { id, token } = await json(path, body);
    if (token) created.set(id, `${location.origin}${location.pathname}#${token}`);
    await loadLinks();
    (token ? $(`#link-${id}`) : $("#links")).focus();
  } catch (error) {
    notice(explained(error));
  }
}

// Revoking cannot be undone, so it takes a second press.
function revoking(label, ids) {
  const button = element("button", {}, label);
  button.onclick = () => (button.textContent === label ? (button.textContent = "Press again to revoke") : change("revoke", { ids }));
  button.onblur = () => (button.textContent = label);
  return button;
}

function holder({ source, ids }) {
  const name = source ?? "another owner";
  const fresh = (id) => {
    const field = element("input", { id: `link-${id}`, value: created.get(id), readOnly: true, ariaLabel: `The link for ${name}` });
    const button = element("button", { className: "main", onclick: () => copy(field, button) }, "Copy");
    return element("div", { className: "buttons" }, field, button, revoking("Revoke this link", [id]));
  };
  const working = `${ids.length} ${source === null ? "other " : ""}${ids.length === 1 ? "link works" : "links work"}.`;
  return element(
    "div",
    {},
    element("h3", { dir: "auto" }, source ?? "Owners, who can see and change everything"),
    element("div", { className: "quiet" }, working),
    ...ids.filter((id) => created.has(id)).map(fresh),
    element(
      "div",
      { className: "buttons" },
      element("button", { onclick: () => change("links", { source }) }, `Create a link for ${name}`),
      ids.length ? revoking(source === null ? "Revoke all but yours" : `Revoke all for ${name}`, ids) : null,
    ),
  );
}

export async function loadLinks() {
  try {
    const holders = (await json("links")).map(holder);
    $("#holders").replaceChildren(...(isLocal ? [element("p", { className: "warning" }, LOCAL)] : []), ...holders);
  } catch (error) {
    notice(explained(error));
  }
}
