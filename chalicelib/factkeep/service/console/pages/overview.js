// Whether memory is being used, and whether it finds anything.
import { admin, inProject } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { link, setParams } from "../lib/route.js";
import { html, useLoad } from "../lib/view.js";
import { DayChart } from "../ui/charts.js";
import { Choice, Field, IconButton, LinkButton } from "../ui/controls.js";
import { Card, Empty, Loaded, Page, Table } from "../ui/layout.js";

const DAY_MS = 86_400_000;
const PERIODS = ["7", "30", "90"];
const COUNTERS = ["calls", "lookups", "misses", "errors"];
const OTHER = "other";

const toolNames = () => ({
  save_memory: t("Saves"),
  retrieve_memory: t("Retrieves"),
  list_memories: t("Lists and searches"),
  context: t("Context blocks"),
  delete_memory: t("Deletes"),
  [OTHER]: t("Conversations"),
});
const toolOf = ({ tool }) => (Object.hasOwn(toolNames(), tool) ? tool : OTHER);

const dayOf = (time) => new Date(time).toISOString().slice(0, 10);
const number = (n) => t("{n}", { n });
const percent = (share) => t("{n}%", { n: Math.round(100 * share) });
const missShare = ({ lookups, misses }) => (lookups ? misses / lookups : null);
const shareText = (sum) => (sum.lookups ? percent(missShare(sum)) : "—");

const total = (rows = []) =>
  Object.fromEntries(COUNTERS.map((name) => [name, rows.reduce((sum, row) => sum + row[name], 0)]));

/** A block nearly always holds the user's profile, so counting blocks would hide what searches miss. */
const questions = (rows) => rows.filter(({ tool }) => tool !== "context");

function grouped(rows, by) {
  const groups = new Map();
  for (const row of rows) (groups.get(by(row)) ?? groups.set(by(row), []).get(by(row))).push(row);
  return groups;
}

export function OverviewPage({ project, params }) {
  const period = PERIODS.includes(params.days) ? params.days : "30";
  const { agent = "" } = params;
  const report = useLoad(
    (signal) => {
      const since = dayOf(Date.now() - (period - 1) * DAY_MS);
      return admin("GET", inProject(project, "usage"), { query: { since }, signal });
    },
    [project, period],
  );
  const agents = [...new Set([agent, ...(report.data?.usage ?? []).map((row) => row.agent)])].filter(Boolean).sort();
  const actions = html`
    <${Field}
      hideLabel
      label=${t("Agent")}
      options=${[["", t("All agents")], ...agents.map((id) => [id, id])]}
      value=${agent}
      onValue=${(chosen) => setParams({ agent: chosen })}
    />
    <${Choice}
      label=${t("Period")}
      options=${PERIODS.map((n) => [n, t("{n} day|{n} days", { n: Number(n) })])}
      value=${period}
      onValue=${(days) => setParams({ days })}
    />
    <${IconButton} icon="refresh" label=${t("Refresh")} onClick=${report.reload} />
  `;
  return html`
    <${Page} section=${t("Oversight")} title=${t("Overview")} actions=${actions}>
      <${Loaded} from=${report}>
        ${(data) => html`
          <${Report} ...${data} rows=${data.usage.filter((row) => !agent || row.agent === agent)} />
        `}
      <//>
    <//>
  `;
}

function Report({ since, until, rows, backlog }) {
  const sum = total(rows);
  const figures = [
    [t("Calls"), number(sum.calls)],
    [t("Found nothing"), shareText(total(questions(rows)))],
    [t("Errors"), number(sum.errors)],
    [t("Background jobs waiting"), number(Object.values(backlog).reduce((a, b) => a + b, 0))],
  ];
  return html`
    <dl class="card figures totals">
      ${figures.map(
        ([name, figure]) => html`
          <div>
            <dt>${name}</dt>
            <dd>${figure}</dd>
          </div>
        `,
      )}
    </dl>
    ${
      rows.length
        ? html`
            <${Charts} since=${since} until=${until} rows=${rows} />
            <${ByAgent} rows=${rows} />
          `
        : html`
            <div class="card">
              <${Empty}
                icon="chart"
                title=${t("No calls in this period")}
                text=${t("An agent's calls appear here within seconds.")}
              >
                <${LinkButton} href=${link("agents")}>${t("Go to agents")}<//>
              <//>
            </div>
          `
    }
  `;
}

function Charts({ since, until, rows }) {
  const length = (Date.parse(until) - Date.parse(since)) / DAY_MS + 1;
  const days = Array.from({ length }, (_, at) => dayOf(Date.parse(since) + at * DAY_MS));
  function daily(some, read) {
    const byDay = grouped(some, ({ day }) => day);
    return days.map((day) => read(total(byDay.get(day))));
  }
  const byTool = grouped(rows, toolOf);
  const calls = Object.entries(toolNames())
    .map(([tool, name], colour) => ({ name, colour, values: daily(byTool.get(tool) ?? [], (sum) => sum.calls) }))
    .filter(({ values }) => values.some(Boolean));
  const misses = [{ name: t("Found nothing"), colour: "warn", values: daily(questions(rows), missShare) }];
  const errors = [{ name: t("Errors"), colour: "bad", values: daily(rows, (sum) => sum.errors) }];
  return html`
    <${Card} title=${t("Calls by day")} lead=${t("Days are in UTC.")}>
      <${DayChart} label=${t("Calls by day")} days=${days} series=${calls} />
    <//>
    <div class="halves charts">
      <${Card} title=${t("Found nothing")} lead=${t("The share of retrieves and searches with no good match.")}>
        <${DayChart} label=${t("Found nothing")} days=${days} series=${misses} top=${1} format=${percent} />
      <//>
      <${Card} title=${t("Errors")} lead=${t("Calls that were refused or failed.")}>
        <${DayChart} label=${t("Errors")} days=${days} series=${errors} />
      <//>
    </div>
  `;
}

function ByAgent({ rows }) {
  const columns = [t("Agent"), t("Tool"), t("Calls"), t("Found nothing"), t("Errors")];
  const byAgent = grouped(rows, ({ agent }) => agent);
  const lines = [...byAgent.keys()].sort().flatMap((agent) => {
    const byTool = grouped(byAgent.get(agent), toolOf);
    const used = Object.entries(toolNames()).filter(([tool]) => byTool.has(tool));
    return used.map(([tool, name]) => [agent, name, total(byTool.get(tool))]);
  });
  return html`
    <div class="card flush">
      <${Table} kind="usage" label=${t("Calls by agent and tool")} columns=${columns}>
        ${lines.map(
          ([agent, name, sum]) => html`
            <tr>
              <td class="key">${agent}</td>
              <td>${name}</td>
              ${[number(sum.calls), shareText(sum), number(sum.errors)].map(
                (figure, at) => html`
                  <td data-label=${columns[at + 2]}>${figure}</td>
                `,
              )}
            </tr>
          `,
        )}
      <//>
    </div>
  `;
}
