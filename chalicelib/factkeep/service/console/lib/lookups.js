// Reading what is stored now, just before acting on it.
import { admin, ApiError, inProject } from "./api.js";

/** Gives null in place of a 404. */
export const orNull = (call) => call.catch((error) => (error.status === 404 ? null : Promise.reject(error)));

export const currentFact = (project, id) => orNull(admin("GET", inProject(project, "facts", id)));

/** The fact that a key names for `{project, user, thread}`, or null. */
export async function factByKey({ project, user, thread }, { scope, key }, signal) {
  const owner = { thread: { user, thread }, user: { user } }[scope];
  const { facts } = await admin("GET", inProject(project, "facts"), { query: { scope, key, ...owner }, signal });
  return facts[0] ?? null;
}

let lastCreation;

/** Creates a project or an agent. A PUT alone would say that it had, even where someone else was first. */
export async function createNew(path, request) {
  const creation = `${request.idempotencyKey} ${path}`;
  const mayBeOurs = request.retry && lastCreation === creation;
  if (!mayBeOurs && (await orNull(admin("GET", path)))) throw new ApiError(409, { code: "id_taken", field: "id" });
  lastCreation = creation;
  await admin("PUT", path, { body: {}, request });
}
