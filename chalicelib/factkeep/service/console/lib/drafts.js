// A fact as the editor's form holds it, and back.
import { compact, indent, mergeJson } from "./json.js";

const WHOLE_DAY = "T00:00:00.000000Z";
const LONGEST_INDENTED = 20_000;

export const isJson = (fact) => fact.value_json != null;

/** Shared facts can be restored after they are deleted. The others are forgotten. */
export const isShared = (scope) => scope === "project" || scope === "organization";

/** The whole value, to read or edit. Huge JSON stays on one line: a browser chokes on so many. */
export function valueText(fact) {
  if (!isJson(fact)) return fact.value;
  return fact.value_json.length > LONGEST_INDENTED ? fact.value_json : indent(fact.value_json);
}

/** The service stores a calendar day as its midnight in UTC. */
export const isWholeDay = (iso) => iso.endsWith(WHOLE_DAY);

/** An instant as the local time that a datetime-local input holds. */
function localTime(iso) {
  const date = new Date(iso);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** `happened_at` as a date and, unless it is a whole day, a time. It is empty while it is only the default. */
function eventTime({ happened_at, created_at }) {
  if (!happened_at || happened_at === created_at) return ["", ""];
  return isWholeDay(happened_at) ? [happened_at.slice(0, 10), ""] : localTime(happened_at).split("T");
}

// A textarea knows only "\n".
const asTyped = (text) => (text ?? "").replace(/\r\n?/g, "\n");

/** Gives each line the ending that it had in `original`, and a new line the first ending there. */
function withLineEnds(typed, original) {
  if (!original?.includes("\r")) return typed;
  const [oldLines, ends] = [original.split(/\r\n?|\n/), original.match(/\r\n?|\n/g)];
  const lines = typed.split("\n");
  const shift = oldLines.length - lines.length;
  const firstChange = lines.findIndex((line, at) => line !== oldLines[at]);
  const endOf = (at) => {
    if (!shift || firstChange < 0 || at < firstChange) return ends[at];
    return lines[at] === oldLines[at + shift] ? ends[at + shift] : undefined;
  };
  return lines.map((line, at) => (at < lines.length - 1 ? line + (endOf(at) ?? ends[0]) : line)).join("");
}

export const draftOf = (fact) => ({
  scope: fact.scope,
  key: fact.key ?? "",
  user: fact.user ?? "",
  thread: fact.thread ?? "",
  value: asTyped(valueText(fact)),
  value_format: isJson(fact) ? "json" : "text",
  description: asTyped(fact.description),
  memory_type: fact.memory_type ?? "semantic",
  confidence: String(fact.confidence ?? 1),
  expires_at: fact.expires_at ? localTime(fact.expires_at) : "",
  locked: fact.locked ?? isShared(fact.scope),
  happened_at: eventTime(fact)[0],
  happened_time: eventTime(fact)[1],
});

function eventInstant(day, time) {
  if (!day || !time) return day || null;
  const iso = new Date(`${day}T${time}`).toISOString();
  // Midnight in UTC would be read back as a whole day.
  return iso.replace("T00:00:00.000Z", "T00:00:00.001Z");
}

/** A draft as the API takes it. `source` is the fact that it was made from, if any. */
export const fieldsOf = ({ happened_time, ...draft }, source) => ({
  ...draft,
  user: (!isShared(draft.scope) && draft.user) || undefined,
  thread: draft.scope === "thread" ? draft.thread : undefined,
  value: draft.value_format === "json" ? compact(draft.value) : withLineEnds(draft.value, source && valueText(source)),
  description: withLineEnds(draft.description, source?.description) || null,
  confidence: Number(draft.confidence),
  expires_at: draft.expires_at ? new Date(draft.expires_at).toISOString() : null,
  happened_at: eventInstant(draft.happened_at, happened_time),
});

// Two controls that make one field of the fact.
const PAIRS = [
  ["value", "value_format"],
  ["happened_at", "happened_time"],
];

/** The names of what was edited. Nothing else is sent, so it stays exactly as it is stored. */
export function editedNames(draft, original) {
  const names = Object.keys(draft).filter((name) => draft[name] !== original[name]);
  return [...names, ...PAIRS.filter((pair) => pair.some((name) => names.includes(name))).flat()];
}

export const pick = (object, names) => Object.fromEntries(names.map((name) => [name, object[name]]));

/** The edits from `original` to `mine`, on top of `theirs`. In a JSON value, that is field by field. */
export function rebase(original, mine, theirs) {
  const merged = { ...theirs, ...pick(mine, editedNames(mine, original)) };
  const allJson = [original, mine, theirs].every(({ value_format }) => value_format === "json");
  if (!allJson || mine.value === original.value) return merged;
  return { ...merged, value: valueText({ value_json: mergeJson(original.value, mine.value, theirs.value) }) };
}
