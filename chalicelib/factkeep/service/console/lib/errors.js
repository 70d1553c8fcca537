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
    bad_encoding: t(
      "The file's text is not in the chosen encoding. Pick another under “Encoding”: Russian Excel usually saves Windows-1251.",
    ),
    unknown_columns: t("Some of the file's columns are not known. Rename them in the file, or skip them."),
    empty_file: t("The file is empty."),
    file_changed: t("The file has changed or moved since you chose it. Choose it again."),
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
    bad_file: t("The file cannot be read."),
    changed: t("The file or the project changed during the import."),
    bad_json: t("Not valid JSON"),
    no_header: t("The file has no header row with “Key” and “Value”."),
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

/** The same for a bad row of an imported file. */
export function explainRow({ code, message, first_row }) {
  const summary = {
    duplicate: t("The same record is already in row {row}.", { row: String(first_row) }),
    scope_required: t("It has no scope. Add one, or choose a scope for such rows above."),
    user_required: t("It needs a user ID."),
    thread_required: t("It needs a thread ID."),
    value_required: t("It has no value."),
    other_project: t("It belongs to another project. For a full backup, see “More options”."),
  }[code];
  if (summary) return { summary };
  if (language.get() === "en") return { summary: message };
  return { summary: kindOf({ code, status: code === "forbidden" ? 403 : 400 }), detail: message };
}
