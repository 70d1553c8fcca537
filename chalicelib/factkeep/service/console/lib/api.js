// Calls to the service, and the session that they run under.
import { queryString } from "./route.js";
import { shared } from "./view.js";

const STORED = `factkeep.session:${location.pathname}`;

/** Where the service is, when it serves this page itself. */
export const ownAddress = new URL(".", location.href).href;

/** `{address, key}` or null. The two are kept together, so a key goes only where it was typed for. */
export const session = shared(JSON.parse(sessionStorage.getItem(STORED) ?? localStorage.getItem(STORED)));

/** Whether the service ended the last session by refusing its key. */
export const keyRefused = shared(false);

export function signIn(credentials, remember) {
  (remember ? localStorage : sessionStorage).setItem(STORED, JSON.stringify(credentials));
  keyRefused.set(false);
  session.set(credentials);
}

export function signOut() {
  sessionStorage.removeItem(STORED);
  localStorage.removeItem(STORED);
  session.set(null);
}

export class ApiError extends Error {
  constructor(status, details) {
    super(details.message);
    Object.assign(this, { status, code: details.code, hint: details.hint, columns: details.columns });
  }
}

/** Sends one request and returns the reply's text. `body` goes as JSON. */
export async function send(method, path, { body, query, headers, signal, credentials } = {}) {
  const { address, key } = credentials ?? session.get();
  let response, text;
  try {
    response = await fetch(address + path + queryString(query), {
      method,
      signal,
      cache: "no-store",
      credentials: "omit",
      headers: { Authorization: `Bearer ${key}`, ...(body && { "Content-Type": "application/json" }), ...headers },
      body: body && JSON.stringify(body),
    });
    text = await response.text();
  } catch (error) {
    throw signal?.aborted ? error : new ApiError(0, { code: "unreachable" });
  }
  if (response.ok) return text;
  if (response.status === 401 && !credentials) {
    keyRefused.set(true);
    signOut();
  }
  throw new ApiError(response.status, errorDetails(text) ?? { code: "gateway", message: `HTTP ${response.status}` });
}

function errorDetails(text) {
  try {
    return JSON.parse(text).error;
  } catch {
    return null; // A gateway or proxy answered, not the service.
  }
}

export const admin = async (method, path, options) => JSON.parse(await send(method, `v1/admin/${path}`, options));

/** An admin path under a project. Parts may come from a link, so none can climb out of its place. */
export const inProject = (...parts) =>
  ["projects", ...parts.map((part) => encodeURIComponent(part).replace(/^\.\.?$/, "~"))].join("/");

/** Every item of a paged collection. */
async function listAll(path, field, { query, signal } = {}) {
  const items = [];
  let cursor;
  do {
    const page = await admin("GET", path, { query: { ...query, limit: 200, cursor }, signal });
    items.push(...page[field]);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

export const listProjects = (signal) => listAll("projects", "projects", { signal });
export const listAgents = (project, signal) => listAll(inProject(project, "agents"), "agents", { signal });
export const listKeys = (project, signal) => listAll("keys", "keys", { query: { project }, signal });

/** Repeats a deletion that the service does in steps, and returns how much it removed. */
export async function untilDone(step, onProgress) {
  let total = 0;
  for (;;) {
    const { deleted, done } = await step();
    total += deleted;
    if (done) return total;
    onProgress(total);
  }
}

/** Calls an agent route as `{project, agent, user, thread}`, and returns the reply's text. */
export function asAgent(who, method, path, options) {
  const ids = {
    "X-Project-Id": who.project,
    "X-Agent-Id": who.agent,
    "X-User-Id": who.user,
    "X-Thread-Id": who.thread,
  };
  const given = Object.entries(ids).filter(([, id]) => id);
  const headers = Object.fromEntries(given.map(([name, id]) => [name, encodeURIComponent(id)]));
  return send(method, `v1/${path}`, { ...options, headers });
}
