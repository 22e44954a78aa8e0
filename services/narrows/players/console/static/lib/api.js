// Calling the console. Paths are below /api.
import * as session from "./session.js";

const PASSING = [0, 429, 502, 503, 504];
const PATIENCE = 10_000; // Milliseconds, after which a request is taken to be lost. It doubles each time.

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** One attempt. `read` is the method of Response that takes the body. */
async function call(method, path, { body, signal, read = "json", token = session.token() } = {}) {
  let error;
  try {
    const headers = { authorization: `Bearer ${token}` };
    // A browser holds a request back while another for the same address is open, unless it will keep neither.
    const cache = path.startsWith("/images/") ? "default" : "no-store";
    const response = await fetch(`/api${path}`, { method, body, headers, signal, cache });
    if (response.ok) return await response[read]();
    const reply = await response.json().catch(() => ({}));
    error = new ApiError(
      response.status,
      reply.error ?? `The console replied with status ${response.status}`,
    );
  } catch {
    signal?.throwIfAborted();
    error = new ApiError(0, "The console cannot be reached");
  }
  if (error.status === 401 && token && token === session.token()) session.end(error);
  throw error;
}

const stalled = new Map(); // The latest error of each request that is being retried.

/**
 * Call `attempt(signal)` until the console answers, and meanwhile say so. Only for what is safe to repeat.
 * `wait` is how many milliseconds the console was asked to hold the request for.
 */
async function persist(attempt, signal, wait = 0) {
  let patience = PATIENCE;
  try {
    for (let pause = 100; ; pause = Math.min(2 * pause, 2000)) {
      const lost = new AbortController();
      const timer = setTimeout(
        () => lost.abort(new ApiError(0, "The console does not reply")),
        wait + patience,
      );
      try {
        return await attempt(signal ? AbortSignal.any([signal, lost.signal]) : lost.signal);
      } catch (error) {
        if (!PASSING.includes(error.status)) throw error;
        if (lost.signal.aborted) patience *= 2;
        if (pause > 100) stalled.set(attempt, error);
        showConnection();
      } finally {
        clearTimeout(timer);
      }
      await sleep(pause, signal);
    }
  } finally {
    if (stalled.delete(attempt)) showConnection();
  }
}

function showConnection() {
  const banner = document.getElementById("connection");
  const [error] = stalled.values();
  banner.hidden = !error;
  const text = error && `${trouble(error)} Nothing is lost.`;
  if (text && banner.textContent !== text) banner.textContent = text;
}

function trouble({ status, message }) {
  if (message.startsWith("blob store"))
    return "The server cannot reach the storage that holds its images. Trying again…";
  return status === 429 ? "The server is busy…" : "Reconnecting…";
}

export function sleep(milliseconds, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => reject(signal.reason);
    signal?.addEventListener("abort", abort, { once: true });
    setTimeout(() => resolve(signal?.removeEventListener("abort", abort)), milliseconds);
  });
}

export function get(path, query = {}, signal, read) {
  const search = String(new URLSearchParams(query));
  const address = search ? `${path}?${search}` : path;
  return persist((signal) => call("GET", address, { signal, read }), signal, 1000 * (query.wait ?? 0));
}

/** Who a token belongs to. */
export const whoHas = (token, signal) => persist((signal) => call("GET", "/me", { signal, token }), signal);

export const post = (path, body = {}, signal) => call("POST", path, { body: JSON.stringify(body), signal });

const slow = new Set();

/** If a search's step takes long, say why it may. */
export async function explainingDelay(reply) {
  const show = () => (document.getElementById("delay").hidden = !slow.size);
  const timer = setTimeout(() => show(slow.add(reply)), 2000);
  try {
    return await reply;
  } finally {
    clearTimeout(timer);
    show(slow.delete(reply));
  }
}

/** A post that carries its own id, and so can be sent until it arrives. */
export const deliver = (path, body, signal) =>
  persist((signal) => explainingDelay(post(path, body, signal)), signal);

export const remove = (path) => call("DELETE", path);

/** A file's name or, if a folder was chosen, its path below that. */
export const pathOf = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;

export async function upload(path, files, body, me, signal) {
  const most = me.upload_bytes[path];
  if (files.reduce((sum, file) => sum + file.size, 0) > most - 65536) {
    throw new ApiError(413, `${files[0].name}: it is too large; the limit here is ${most / 2 ** 20} MiB`);
  }
  const form = new FormData();
  form.append("body", JSON.stringify(body));
  for (const file of files) form.append("file", file, pathOf(file));
  try {
    return await call("POST", path, { body: form, signal });
  } catch (error) {
    if (error.status === 0) await Promise.all(files.map(checkUnchanged));
    throw error;
  }
}

/** A browser refuses to send a file that was saved again after it was chosen, as if the network had failed. */
async function checkUnchanged(file) {
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new ApiError(400, `${file.name}: it has changed since it was chosen; choose it again`);
    });
}

export async function download(path, filename) {
  const blob = await call("GET", path, { read: "blob" });
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** For a request or a search. `crypto.randomUUID` is missing behind a mesh that serves plain HTTP. */
export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export const searchPath = (id) => `/searches/${encodeURIComponent(id)}`;
