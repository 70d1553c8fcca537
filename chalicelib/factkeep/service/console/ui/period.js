// A filter's first and last day. They are the reader's own days, as the times on show are.
import { t } from "../lib/i18n.js";
import { html } from "../lib/view.js";
import { Field } from "./controls.js";

/** A year that is half typed, such as 0020, is no filter yet. */
function moment(day, time) {
  const date = new Date(`${day}T${time}`);
  return date.getFullYear() >= 1971 && date.getFullYear() < 9000 ? date.toISOString() : "";
}

export const periodQuery = ({ since, until }) => ({
  since: moment(since, "00:00"),
  until: moment(until, "23:59:59.999"),
});

export const PeriodFields = ({ values: { since = "", until = "" }, onChange }) => html`
  <${Field} type="date" label=${t("From")} value=${since} max=${until} onValue=${(day) => onChange({ since: day })} />
  <${Field} type="date" label=${t("To")} value=${until} min=${since} onValue=${(day) => onChange({ until: day })} />
`;
