// A bar for each day. The page has the same figures in a table.
import { calendarDay, t } from "../lib/i18n.js";
import { html } from "../lib/view.js";

/** The next of 2, 4, 6, 8, 10, 20, 40 and so on, so that half of it is a round number too. */
function roundUp(most) {
  const step = 2 * 10 ** Math.floor(Math.log10(Math.max(1, most - 1)));
  return Math.max(2, Math.ceil(most / step) * step);
}

/** Each of `series` is `{name, colour, values}`, with a value for each of `days`, or null. They are stacked. */
export function DayChart({ label, days, series, top, format = (n) => t("{n}", { n }) }) {
  const totals = days.map((_, at) => series.reduce((sum, { values }) => sum + values[at], 0));
  const ceiling = top ?? roundUp(Math.max(...totals));
  const tip = (day, at) =>
    [
      calendarDay(day),
      ...series.filter(({ values }) => values[at] !== null).map(({ name, values }) => `${name}: ${format(values[at])}`),
    ].join("\n");
  return html`
    <div class="chart" role="img" aria-label=${label}>
      <div class="chart-scale">
        ${[ceiling, ceiling / 2, 0].map(
          (mark) => html`
            <span>${format(mark)}</span>
          `,
        )}
      </div>
      <div class="chart-bars">
        ${days.map(
          (day, at) => html`
            <div key=${day} title=${tip(day, at)}>
              ${series.map(
                ({ colour, values }) =>
                  values[at] > 0 &&
                  html`
                    <i class=${`series-${colour}`} style=${{ height: `${(100 * values[at]) / ceiling}%` }} />
                  `,
              )}
            </div>
          `,
        )}
      </div>
      <div class="chart-days">
        <span>${calendarDay(days[0])}</span>
        <span>${calendarDay(days.at(-1))}</span>
      </div>
    </div>
    ${
      series.length > 1 &&
      html`
        <ul class="legend">
          ${series.map(
            ({ name, colour }) => html`
              <li>
                <i class=${`series-${colour}`} />
                ${name}
              </li>
            `,
          )}
        </ul>
      `
    }
  `;
}
