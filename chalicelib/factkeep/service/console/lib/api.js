// Calls to the service, and the session that they run under.
import { t } from "./i18n.js";
import { queryString } from "./route.js";
import { shared } from "./view.js";

const STORED = `factkeep.session:${location.pathname}`;
const LAST_SIGN_OUT = `factkeep.signed-out:${location.pathname}`;
// The gateway gives up after 29 seconds.
const TIMEOUT_MS = 35_000;

/** Where the service is, when it serves this page itself. */
export const ownAddress = new URL(".", location.href).href;

/** `{address, key}` or null. The two are kept together, so a key goes only where it was typed for. */
export const session = shared(JSON.parse(sessionStorage.getItem(STORED) ?? localStorage.getItem(STORED)));

/** Whether the service ended the last session by refusing its key. */
export const keyRefused = shared(false);

// `crypto.randomUUID` is missing over plain HTTP.
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function signIn(credentials, remember) {
  const started = { ...credentials, afterSignOut: localStorage.getItem(LAST_SIGN_OUT) };
  (remember ? localStorage : sessionStorage).setItem(STORED, JSON.stringify(started));
  keyRefused.set(false);
  session.set(started);
}

function endSession() {
  sessionStorage.removeItem(STORED);
  if (localStorage.getItem(STORED) === JSON.stringify(session.get())) localStorage.removeItem(STORED);
  session.set(null);
}

/** Signs out every tab. The mark is stored, so that a tab that sleeps now sees it when it wakes. */
export function signOut() {
  localStorage.removeItem(STORED);
  localStorage.setItem(LAST_SIGN_OUT, randomId());
  endSession();
}

function followSignOut() {
  const last = localStorage.getItem(LAST_SIGN_OUT);
  if (last && session.get() && session.get().afterSignOut !== last) endSession();
}
followSignOut();
for (const type of ["storage", "pageshow", "focus"]) addEventListener(type, followSignOut);

/** `details` are the service's: `code`, `message` and `hint`, and for bad input `field`, `reason` and `limit`. */
export class ApiError extends Error {
  constructor(status, details) {
    super(details.message);
    Object.assign(this, { ...details, status });
  }
}

/** How many writes have, or may have, taken effect since the page was opened. */
export const writesSoFar = shared(0);

/** Sends one request and returns the reply's text. `body` is an object or its JSON. `request` comes from `useAction`. */
export async function send(method, path, options = {}) {
  const { body, query, headers, signal, request, credentials = session.get(), timeout = TIMEOUT_MS } = options;
  request?.cancelled?.throwIfAborted();
  if (!credentials) throw new DOMException("Signed out", "AbortError");
  const writes = Boolean(request) && method !== "GET";
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), timeout);
  let response, text;
  try {
    response = await fetch(credentials.address + path + queryString(query), {
      method,
      signal: signal ? AbortSignal.any([signal, late.signal]) : late.signal,
      cache: "no-store",
      credentials: "omit",
      headers: {
        Authorization: `Bearer ${credentials.key}`,
        ...(body && { "Content-Type": "application/json" }),
        ...(writes && request.idempotencyKey && { "Idempotency-Key": request.idempotencyKey }),
        ...headers,
      },
      body: typeof body === "string" ? body : body && JSON.stringify(body),
    });
    text = await response.text();
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError(0, { code: late.signal.aborted ? "timeout" : "unreachable", outcomeUnknown: writes });
  } finally {
    clearTimeout(timer);
    const refused = response?.status >= 400 && response.status < 500;
    if (method !== "GET" && !refused) writesSoFar.set(writesSoFar.get() + 1);
  }
  if (response.ok) return text;
  const { status } = response;
  if (status === 401 && credentials === session.get()) {
    keyRefused.set(true);
    endSession();
  }
  const details = errorDetails(text) ?? { code: "gateway", message: `HTTP ${status}` };
  throw new ApiError(status, { ...details, outcomeUnknown: writes && status >= 500 });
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
export async function listAll(path, field, { query, signal } = {}) {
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

/** Repeats `step(request)`, a deletion that the service does in parts. Returns the last reply, with the total `deleted`. */
export async function untilDone(request, step) {
  for (let total = 0; ;) {
    // Each part is a call of its own, not a retry of the one before.
    const reply = await step({ cancelled: request.cancelled });
    total += reply.deleted;
    if (reply.done) return { ...reply, deleted: total };
    request.report(t("Deleted so far: {n}", { n: total }));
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
  headers["X-Time-Zone"] = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return send(method, `v1/${path}`, { ...options, headers });
}
