// Calls to the host. The login cookie stands in for the token.

import { notify } from "./dom.js";

const POLLING_MS = 700;
const GONE = "The host does not answer. Check that `agent-runtime serve` is running.";
const LOGGED_OUT = "The host has a new token. Open the URL that `agent-runtime serve` printed.";

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `/api/${path.map(encodeURIComponent).join("/")}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export async function request(address, options) {
  const response = await fetch(address, options).catch(() => null);
  const trouble = response === null ? GONE : response.status === 401 ? LOGGED_OUT : "";
  Object.assign(document.getElementById("trouble"), { textContent: trouble, hidden: !trouble });
  if (trouble) throw new Error(trouble);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The host answered ${response.status}.` }));
  throw Object.assign(new Error(problem.detail), { status: response.status });
}

async function warned(response) {
  const reply = await response.json();
  // After the caller has had its say, so that the warning is added to its notice.
  if (reply.warnings?.length) setTimeout(() => notify(reply.warnings.join(" "), "warning"));
  return reply;
}

export async function send(method, address, body) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await request(address, { method, ...json });
  return response.status === 204 ? null : method === "GET" ? response.json() : warned(response);
}

export const get = (address) => send("GET", address);
export const getText = async (address) => (await request(address)).text();

/** `files` holds a file, or a list of them, by the name of its field. */
export async function upload(address, files) {
  const body = new FormData();
  for (const [name, given] of Object.entries(files)) {
    for (const file of [given].flat().filter(Boolean)) {
      // A browser refuses to read a file that was saved again after it was chosen.
      await file.slice(0, 1).arrayBuffer().catch(() => {
        throw new Error(`${file.name} has changed since you chose it. Choose it again.`);
      });
      body.append(name, file);
    }
  }
  return warned(await request(address, { method: "POST", body }));
}

export async function page(address) {
  const response = await request(address);
  return { items: await response.json(), next: response.headers.get("Link")?.match(/<(.*)>/)[1] };
}

export async function all(address) {
  const { items, next } = await page(address);
  return next ? [...items, ...(await all(next))] : items;
}

/** Calls `changed` with what `load` gives now, and again whenever that differs. */
export async function watch(load, signal, changed) {
  let shown;
  const look = async () => {
    const found = await load();
    if (signal.aborted || JSON.stringify(found) === shown) return;
    shown = JSON.stringify(found);
    await changed(found);
  };
  // The banner already says so if the host is away.
  const later = () => signal.aborted || setTimeout(() => look().catch(() => {}).finally(later), POLLING_MS);
  await look();
  later();
}

const submitted = new Map();

/** A job that this page has sent, and that has not ended, is not sent again. */
export function submitJob(job) {
  const key = JSON.stringify(job);
  const earlier = submitted.get(key)?.catch(() => null);
  const submitting = (async () => {
    const { id } = (await earlier) ?? {};
    const known = id && (await get(url(["jobs", id])));
    if (!known || known.finished_at) return send("POST", url(["jobs"]), job);
    notify(`Job ${id} is doing that already.`);
    return known;
  })();
  submitted.set(key, submitting);
  return submitting;
}
