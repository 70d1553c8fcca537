// What an import will do, or has done: the counts, the bad rows, and old values beside new.
import { t } from "../lib/i18n.js";
import { backupLeavesOut, explainNote, explainRow, fieldName, fieldText } from "../lib/import-words.js";
import { html } from "../lib/view.js";
import { Section } from "../ui/controls.js";
import { scopeName } from "../ui/facts.js";
import { Notice } from "../ui/layout.js";

export const changeCount = ({ created = 0, updated = 0, projects = 0, agents = 0, messages = 0 }) =>
  created + updated + projects + agents + messages;

function verdict({ counts, written, begun }) {
  const n = counts.bad;
  if (written) return t("The import is finished.");
  if (n && begun) return t("{n} row has an error.|{n} rows have errors.", { n });
  if (n) return t("{n} row has an error. Nothing was written.|{n} rows have errors. Nothing was written.", { n });
  if (!changeCount(counts)) return t("This file changes no records.");
  return begun ? t("The file is ready to import.") : t("The file is ready to import. Nothing is written yet.");
}

export function Report(report) {
  const { counts, problems, changes, notes, written, backup, repeated } = report;
  return html`
    <${Notice} kind=${counts.bad ? "bad" : "good"} role=${counts.bad ? "alert" : "status"}>${verdict(report)}<//>
    ${
      notes.length > 0 &&
      html`
        <${Notice} kind="warn">
          ${notes.map(
            (note) => html`
              <p>${explainNote(note)}</p>
            `,
          )}
        <//>
      `
    }
    ${
      backup &&
      html`
        <p class="hint">${t("This is a full backup: each record goes to its own project.")} ${backupLeavesOut()}</p>
      `
    }
    ${
      counts.bad
        ? html`
            <${Problems} problems=${problems} count=${counts.bad} />
          `
        : html`
            <${Figures} counts=${counts} />
            ${
              written &&
              repeated &&
              html`
                <p class="hint">${t("What an interrupted request wrote is counted as already the same.")}</p>
              `
            }
            <${Changes}
              title=${t("Changed or gone since the export: left as they are")}
              rows=${changes.stale}
              count=${counts.stale}
              open
            />
            <${Changes} title=${t("Agents' settings")} rows=${changes.agent} open />
            <${Changes}
              title=${written ? t("Overwritten") : t("Will be overwritten")}
              rows=${changes.updated}
              count=${counts.updated}
              open=${!written}
            />
            <${Changes}
              title=${t("Different, left as they are")}
              rows=${changes.skipped}
              count=${counts.skipped}
              open=${!written}
            />
            <${Changes}
              title=${t("New records, as they were read")}
              rows=${changes.created}
              count=${counts.created}
              open=${!written}
            />
          `
    }
  `;
}

function Figures({ counts }) {
  const figures = [
    [t("New"), counts.created],
    [t("Overwritten"), counts.updated],
    [t("Already the same"), counts.unchanged],
    [t("Different, left as they are"), counts.skipped],
    [t("Changed or gone since the export"), counts.stale],
    [t("Already expired"), counts.expired],
    [t("Rows of history, left out"), counts.revisions],
    [t("Projects"), counts.projects],
    [t("Agents"), counts.agents],
    [t("Agents left as they are"), counts.agents_kept],
    [t("Messages"), counts.messages],
    [t("Messages left out: already there, expired or forgotten"), counts.messages_left],
  ].filter(([, count]) => count > 0);
  const figure = ([label, n]) => html`
    <div>
      <dt>${label}</dt>
      <dd>${t("{n}", { n })}</dd>
    </div>
  `;
  return (
    figures.length > 0 &&
    html`
      <dl class="figures">${figures.map(figure)}</dl>
    `
  );
}

const RowNumber = ({ row, sheet }) => html`
  <td>
    ${row}${
      sheet &&
      html`
        <div class="note">${sheet}</div>
      `
    }
  </td>
`;

const Listing = ({ label, kind, headings, listed, count, children }) => html`
  <div class="scrolls" tabindex="0" role="group" aria-label=${label}>
    <table class=${`plain ${kind}`}>
      <thead>
        <tr>
          ${headings.map(
            (heading) => html`
              <th scope="col">${heading}</th>
            `,
          )}
        </tr>
      </thead>
      <tbody>${children}</tbody>
    </table>
  </div>
  ${
    count > listed &&
    html`
      <p class="hint">${t("Only the first {n} are listed.", { n: listed })}</p>
    `
  }
`;

function Problems({ problems, count }) {
  const row = (problem) => html`
    <tr>
      <${RowNumber} ...${problem} />
      <td>${explainRow(problem)}</td>
    </tr>
  `;
  return html`
    <${Listing}
      label=${t("Rows with errors")}
      kind="problems"
      headings=${[t("Row"), t("Problem")]}
      listed=${problems.length}
      count=${count}
    >
      ${problems.map(row)}
    <//>
  `;
}

function Changes({ title, rows, count, open }) {
  if (!rows) return null;
  const onlyNew = rows.every(({ status }) => status === "created");
  const headings = [t("Row"), t("Record"), ...(onlyNew ? [] : [t("Stored")]), t("In the file")];
  const row = (change) => html`
    <tr>
      <${RowNumber} ...${change} />
      <td>
        <span class="key">${change.key}</span>
        <div class="hint">${owner(change)}</div>
      </td>
      ${
        !onlyNew &&
        html`
          <td>
            ${
              change.exists
                ? side(change, "old")
                : html`
                    <em>${change.status === "stale" ? t("No longer exists") : "—"}</em>
                  `
            }
          </td>
        `
      }
      <td>${side(change, "new")}</td>
    </tr>
  `;
  return html`
    <${Section} title=${title} open=${open}>
      <${Listing} label=${title} kind="import-changes" headings=${headings} listed=${rows.length} count=${count}>
        ${rows.map(row)}
      <//>
    <//>
  `;
}

function owner({ type, status, project, scope, user, thread }) {
  if (type === "fact") return [project, scopeName(scope), user, thread].filter(Boolean).join(" · ");
  return ["skipped", "stale"].includes(status) ? `${project} · ${t("left as it is")}` : project;
}

const side = ({ differences }, which) =>
  differences.map(({ field, [which]: text }) => {
    const label =
      field !== "value" &&
      html`
        <span class="hint">${`${fieldName(field)}: `}</span>
      `;
    return html`
      <div class="import-text">${label}${text === null ? "—" : fieldText(field, text)}</div>
    `;
  });
