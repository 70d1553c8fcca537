import { language, t } from "./i18n.js";

const ownWords = (code) =>
  ({
    unreachable: t("The service cannot be reached. Check your connection and try again."),
    gateway: t("The service did not answer properly. Try again in a moment."),
    not_admin: t("This is an agent's key. The console needs an admin key."),
    unauthenticated: t("This key is not valid. It may have been revoked."),
    key_exists: t("A record with this key already exists in this scope. Edit that one, or choose another key."),
    version_conflict: t("Someone changed this record a moment ago. Look at it again first."),
    fact_not_found: t("This record no longer exists. It was deleted, or it expired."),
    last_admin_key: t("This is the organization's last admin key. Create another before you revoke it."),
    project_not_found: t("There is no such project."),
    project_deleting: t("This project is being deleted."),
    agent_not_found: t("There is no such agent."),
    busy: t("The service is busy. Try again in a moment."),
    unavailable: t("The service is unavailable. Try again in a moment."),
    internal_error: t("The service failed. Try again, and check its log if it keeps failing."),
  })[code];

// For these the service's English names the exact cause, so a Russian reader gets both.
const kindOf = ({ code, status }) =>
  ({
    memory_off: t("This agent's memory is off."),
    scope_off: t("This scope is off for the agent."),
    scope_read_only: t("The agent can only read this scope."),
    fact_locked: t("This record is locked."),
    too_large: t("This is too large."),
  })[code] ??
  { 400: t("Check what you entered."), 403: t("Your key does not allow this.") }[status] ??
  t("That did not work.");

/** An error as a `summary` in the reader's language, and perhaps a `detail` in English. */
export function explain(error) {
  const summary = ownWords(error.code);
  if (summary) return { summary, detail: error.code === "gateway" && error.message };
  if (language.get() === "en") return { summary: error.message, detail: error.hint };
  return { summary: kindOf(error), detail: [error.message, error.hint].filter(Boolean).join(" ") };
}
