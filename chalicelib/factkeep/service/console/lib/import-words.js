// What the service says about a file and its rows, in the form's words and the reader's language.
import { language, t } from "./i18n.js";

export const backupLeavesOut = () =>
  t(
    "A backup leaves out keys, history, deleted records, proposals and the audit log. After a restore, issue new keys.",
  );

export const fieldName = (field) =>
  ({
    key: t("Key"),
    value: t("Value"),
    value_format: t("Value format"),
    description: t("Description"),
    scope: t("Scope"),
    scopes: t("Scopes"),
    user: t("User"),
    thread: t("Thread"),
    project: t("Project"),
    organization: t("Organization"),
    memory_type: t("Type"),
    source: t("Source"),
    confidence: t("Confidence"),
    locked: t("Locked"),
    expires_at: t("Expires"),
    ttl_seconds: t("Lifetime in seconds"),
    happened_at: t("Happened"),
    created_at: t("Created"),
    updated_at: t("Updated"),
    updated_by: t("Author"),
    export_format: t("Export format"),
    export_stamp: t("Export stamp"),
    value_continued: t("Value, continued"),
    memory_enabled: t("Memory"),
    thread_ttl_seconds: t("Keep new thread records"),
    writes_per_minute: t("Writes a minute for each user"),
    secrets: t("Secrets"),
    conversations: t("Conversations"),
    conversation_days: t("Days to keep messages"),
  })[field] ?? field;

/** A field's value as the preview shows it. */
export function fieldText(field, text) {
  if (["locked", "memory_enabled", "conversations"].includes(field)) return text === "true" ? t("yes") : t("no");
  if (field !== "scopes") return text;
  const names = { read: t("Read"), write: t("Write"), propose: t("Propose") };
  const scopes = Object.entries(JSON.parse(text)).map(([scope, access]) => `\n${fieldName(scope)}: ${names[access]}`);
  return scopes.join("") || "—";
}

/** Why a whole file is refused; undefined for an error that is not about the file. */
export const explainFile = ({ code }) =>
  ({
    bad_encoding: t(
      "The file's text is not in the chosen encoding. Pick another under “Encoding”: Russian Excel usually saves Windows-1251.",
    ),
    unknown_columns: t("Some of the file's columns are not known. Say what each holds under “Columns”, or skip them."),
    no_header: t("The file has no columns “Key” and “Value”. Add a header row, or choose them under “Columns”."),
    repeated_column: t("Two columns hold the same field. Skip one under “Columns”."),
    no_sheet: t("The workbook has no sheet of that name. See “More options”."),
    empty_file: t("The file is empty."),
    old_workbook: t("This is an old XLS workbook, or one with a password. Save it as XLSX with no password."),
    bad_file: t("The workbook is damaged or cut short. Open it in a spreadsheet program, and save it again."),
    row_too_long: t("A row is longer than 2 MB. Look for a double quote that is never closed."),
    incomplete_backup: t("The backup is incomplete: its end is missing. Copy or export it again."),
    too_large: t("This file is too large for the console. The command line takes any size:"),
    file_changed: t("The file has changed or moved since you chose it. Choose it again."),
    changed: t("A project changed during the import. Choose the file again."),
  })[code];

export const explainNote = ({ code, sheet, count: n, message }) =>
  ({
    no_header: t("The sheet “{sheet}” is left out, since it has no header with “Key” and “Value”. Rows in it: {n}.", {
      sheet,
      n,
    }),
    hidden_sheet: t("The sheet “{sheet}” is left out, since it is hidden. Rows in it: {n}.", { sheet, n }),
    above_header: sheet
      ? t("Rows above the header of the sheet “{sheet}” are left out: {n}.", { sheet, n })
      : t("Rows above the header are left out: {n}.", { n }),
    several_lines: t("Rows with a cell of several lines: {n}. If that is a surprise, look for a stray double quote.", {
      n,
    }),
    relations: t("mem0's graph relations are left out: {n}.", { n }),
  })[code] ?? message;

function expected(field) {
  if (field.endsWith("_at")) return t("Write a date such as 2030-01-31 or 31.01.2030 12:00.");
  return (
    {
      key: t("Use up to 200 characters, on one line."),
      user: t("An ID has 1 to 256 bytes."),
      thread: t("An ID has 1 to 256 bytes."),
      description: t("Use text of up to 2,000 characters."),
      scope: t("Write Thread, User, Project or Organization."),
      memory_type: t("Write semantic, episodic or procedural."),
      source: t("Write explicit, extracted, manual or system."),
      value_format: t("Write text or json."),
      confidence: t("Write a number from 0 to 1."),
      locked: t("Write yes or no."),
      ttl_seconds: t("Write a whole number, and give no date of expiry beside it."),
    }[field] ?? t("Leave it as the export wrote it, or skip this column.")
  );
}

export function explainRow({ code, field, message, first, sheet }) {
  const name = field && fieldName(field);
  if (code === "duplicate") {
    const place = { row: String(first.row), sheet: first.sheet };
    return first.sheet === sheet
      ? t("The same record is already in row {row}.", place)
      : t("The same record is already in row {row} of the sheet “{sheet}”.", place);
  }
  if (code === "bad_field") return `${t("“{name}” is not accepted.", { name })} ${expected(field)}`;
  // The service's English names the very cell, which says more than these do.
  const general = language.get() !== "en" && {
    bad_json: t("This is not valid JSON."),
    bad_cell: t(
      "A cell shows an error, a formula with no result, or a number of more than 15 digits. Type it as text.",
    ),
    merged: t("Cells are merged across rows. Unmerge them, and fill in each row."),
    no_heading: t("A cell lies in a column that has no heading."),
    second_header: t("This is a second header, with other columns. Put each table in a sheet or file of its own."),
    open_quote: t("A cell starts with a double quote that is not closed in this row."),
    row_too_long: t("The value is longer than 256 KB."),
    too_large: t("The value is longer than 256 KB."),
    unknown_format: t("It was exported by a later release. Upgrade factkeep."),
    project_not_found: t("There is no such project."),
  };
  return (
    {
      scope_required: t("It has no scope. Add one, or choose a scope for such rows above."),
      user_required: t("It needs a user ID."),
      thread_required: t("It needs a thread ID."),
      key_required: t("It has no key."),
      value_required: t("It has no value."),
      owner_not_allowed: t("It names a user or a thread, and its scope has none."),
      other_project: t("It belongs to another project."),
      forbidden: t("Your key does not allow this."),
      unknown_field: t("The field “{name}” is not known. Map or skip it under “Columns”.", { name }),
      future_time: t("“{name}” lies in the future. A time with no zone is taken as UTC.", { name }),
      stray_space: t("“{name}” has a space at its start or end.", { name }),
      rounded_id: t("“{name}” is a long number that the spreadsheet has rounded. Enter it again as text.", { name }),
      unclear_namespace: t("It is not clear whose this item is. Give its namespace under “More options”."),
    }[code] ?? (general ? (general[code] ?? t("This row is not accepted: {message}", { message })) : message)
  );
}
