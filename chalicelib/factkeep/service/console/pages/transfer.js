import { inProject } from "../lib/api.js";
import { exportFile } from "../lib/files.js";
import { language, t } from "../lib/i18n.js";
import { backupLeavesOut } from "../lib/import-words.js";
import { html, submit, useForm, useJob } from "../lib/view.js";
import { Button, Field } from "../ui/controls.js";
import { scopeOptions } from "../ui/facts.js";
import { Card, Failure, Notice, Page } from "../ui/layout.js";
import { AdminOnly } from "../ui/roles.js";
import { Import } from "./import.js";

export const TransferPage = ({ me, project, reloadProjects }) => html`
  <${Page} section=${t("Data")} title=${t("Import and export")}>
    <div class="with-panel in-order">
      <${AdminOnly}><${Import} me=${me} project=${project} reloadProjects=${reloadProjects} /><//>
      <${Export} me=${me} project=${project} />
    </div>
  <//>
`;

/** Exports a project's records or, given `user`, everything about that user. */
export function Export({ me, project, user }) {
  const { values, bind } = useForm({ what: "", format: user ? "jsonl" : "xlsx" });
  const job = useJob();
  const everything = values.what === "everything";
  const format = everything ? "jsonl" : values.format;
  const start = () =>
    job.start((controls) =>
      everything
        ? exportFile("export", {}, controls)
        : exportFile(
            inProject(project, "export"),
            { format, user, scope: values.what || undefined, language: language.get() },
            controls,
          ),
    );
  const choices = [
    ["", t("All records of this project")],
    ...scopeOptions().map(([scope, name]) => [scope, t("Only the scope “{scope}”", { scope: name })]),
    ...(user || me.project ? [] : [["everything", t("A full backup: every project, with its agents")]]),
  ];
  const formats = [
    ["xlsx", "Excel (XLSX)"],
    ["csv", "CSV"],
    ["jsonl", "JSON Lines"],
  ];
  return html`
    <${Card}
      title=${t("Export")}
      lead=${user && t("Their records, threads and history, and the shared records that name them.")}
    >
      <form class="stack" onSubmit=${submit(start)}>
        ${
          !user &&
          html`
            <${Field}
              label=${t("What to export")}
              options=${choices}
              hint=${everything ? backupLeavesOut() : values.what === "" && t("Organization records are exported on their own.")}
              ...${bind("what")}
            />
          `
        }
        <${Field}
          label=${t("Format")}
          options=${formats}
          disabled=${everything}
          ...${bind("format")}
          value=${format}
          hint=${format === "jsonl" ? t("Keeps every field exactly. Best for a backup or a move.") : t("For reading and editing in a spreadsheet.")}
        />
        <div class="row">
          <${Button} type="submit" icon="download" busy=${job.busy}>${t("Download")}<//>
          ${
            job.busy &&
            html`
              <${Button} kind="quiet" onClick=${job.stop}>${t("Stop")}<//>
            `
          }
          <span class="hint" role="status">
            ${job.busy && job.progress > 0 && t("Rows so far: {n}", { n: job.progress })}
          </span>
        </div>
        <${Failure} error=${job.error} />
        ${
          job.result !== undefined &&
          html`
            <${Notice} kind="good" role="status">${t("Exported {n} row.|Exported {n} rows.", { n: job.result })}<//>
          `
        }
      </form>
    <//>
  `;
}
