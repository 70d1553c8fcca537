// English text is written where it is used, and ru.js maps it to Russian.
import russian from "./ru.js";
import { shared } from "./view.js";

const STORED = "factkeep.language";
const preferred = [localStorage.getItem(STORED), ...navigator.languages.map((tag) => tag.split("-")[0])];

export const language = shared(preferred.find((code) => code === "ru" || code === "en") ?? "en");

export function setLanguage(code) {
  localStorage.setItem(STORED, code);
  language.set(code);
}

// The browser's own variant of the language, so that en-GB keeps its dates.
const locale = () => navigator.languages.find((tag) => tag.split("-")[0] === language.get()) ?? language.get();

// Making a formatter costs far more than using it, and a table has one date in each row.
const formatters = new Map();
function formatter(kind, options, variant = "") {
  const name = `${kind} ${variant} ${locale()}`;
  if (!formatters.has(name)) formatters.set(name, new Intl[kind](locale(), options));
  return formatters.get(name);
}

/** Translates, and fills in "{name}". Plural forms, "one|other" or "one|few|many", follow `values.n`. */
export function t(english, values = {}) {
  const forms = (language.get() === "ru" ? (russian[english] ?? english) : english).split("|");
  const form = forms.length > 1 ? { one: 0, few: 1 }[formatter("PluralRules").select(values.n)] : 0;
  return forms.at(form ?? -1).replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name];
    return typeof value === "number" ? formatter("NumberFormat").format(value) : value;
  });
}

export const dateTime = (iso) =>
  formatter("DateTimeFormat", { dateStyle: "medium", timeStyle: "short" }).format(new Date(iso));

/** A day such as "2030-01-31", which is the same in every time zone. */
export const calendarDay = (day) =>
  formatter("DateTimeFormat", { day: "numeric", month: "short", timeZone: "UTC" }, "day").format(new Date(day));

/** "5 minutes ago" within a day, and the date beyond it. */
export function recently(iso) {
  const minutes = Math.trunc((Date.now() - new Date(iso)) / 60_000);
  if (minutes === 0) return t("just now");
  if (minutes < 0 || minutes >= 24 * 60) return dateTime(iso);
  const [amount, unit] = minutes < 60 ? [minutes, "minute"] : [Math.trunc(minutes / 60), "hour"];
  return formatter("RelativeTimeFormat").format(-amount, unit);
}
