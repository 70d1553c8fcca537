// What went wrong, in the reader's language.
import { language, t } from "./i18n.js";

const ownWords = (code) =>
  ({
    unreachable: t("The service cannot be reached. Check your connection and try again."),
    timeout: t("The service did not answer in time. Try again."),
    cancelled: t("You stopped waiting."),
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
    id_taken: t("This ID is taken."),
    memory_off: t("This agent's memory is off."),
    scope_off: t("This scope is off for the agent."),
    scope_read_only: t("The agent can only read this scope."),
    user_required: t("This scope needs a user ID."),
    thread_required: t("This scope needs a thread ID."),
    fact_locked: t("This record is locked."),
    revision_not_found: t("This version is no longer kept."),
    secret_refused: t("This looks like a password, a key or a card number, and this agent may not save secrets."),
    key_revoked: t("That key was created, and has been revoked since. For another, open this form again."),
    key_expired: t("This key has expired."),
    viewer_read_only: t("Your key only lets you look."),
    rate_limited: t("The agent has reached its limit of writes a minute for this user."),
    proposal_not_found: t("This proposal is gone. It was decided or replaced, or it expired."),
    some_undecided: t(
      "Some were not decided: their records changed meanwhile, or they are gone. Look at the list again.",
    ),
    forbidden: t("Your key does not allow this."),
    busy: t("The service is busy. Try again in a moment."),
    unavailable: t("The service is unavailable. Try again in a moment."),
    internal_error: t("The service failed. Try again, and check its log if it keeps failing."),
  })[code];

// For these the service's English names the exact cause, so a Russian reader gets both.
const kindOf = ({ code, status }) =>
  ({
    bad_json: t("Not valid JSON"),
    too_large: t("This is too large."),
  })[code] ??
  { 400: t("Check what you entered."), 403: t("Your key does not allow this.") }[status] ??
  t("That did not work.");

/** What is wrong with one field, by the service's `reason`. It stands at the field, so it does not name it. */
export const fieldProblem = ({ reason, limit: n = 0 }) =>
  ({
    required: t("Fill this in."),
    too_long: t("Use at most {n} character.|Use at most {n} characters.", { n }),
    too_many_bytes: t("This is too long: the limit is {n} bytes, and a Russian letter takes two.", { n }),
    too_small: t("Enter {n} or more.", { n }),
    too_big: t("Enter {n} or less.", { n }),
    not_number: t("Enter a number."),
    not_whole: t("Enter a whole number."),
    not_time: t("Enter a full date, no later than the year 9000."),
    in_past: t("This time has passed. Choose a later one."),
    not_id: t("Use only lower-case Latin letters, digits, “-” and “_”."),
    not_address: t("Enter an address that starts with https:// or http://."),
    stray_space: t("Remove the space at the start or end."),
    control_character: t("Remove the line break, tab or other invisible character."),
    not_json: t("Not valid JSON"),
    null: t("A value cannot be null"),
    duplicate_name: t("A name stands twice in one JSON object. Keep one of the two."),
    too_deep: t("JSON can be nested at most {n} levels deep.", { n }),
    placeholder: t("This looks like a placeholder, not a real ID."),
    no_such_key: t("This scope has no record with this key."),
    not_with_everything: t("Leave this empty: the call names something else to forget."),
    invalid: t("This value is not accepted."),
  })[reason];

/** An error as a `summary` in the reader's language, and perhaps a `detail` in English. */
export function explain(error) {
  const summary = fieldProblem(error) ?? ownWords(error.code);
  if (summary) return { summary, detail: error.code === "gateway" && error.message };
  if (language.get() === "en") return { summary: error.message, detail: error.hint };
  return { summary: kindOf(error), detail: [error.message, error.hint].filter(Boolean).join(" ") };
}
