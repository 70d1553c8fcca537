// A file is checked as soon as it is chosen, and written only when the admin has seen what it will do.
import { inProject } from "../lib/api.js";
import { explainRow } from "../lib/errors.js";
import { importFile } from "../lib/files.js";
import { t } from "../lib/i18n.js";
import { link, useLeaveWarning } from "../lib/route.js";
import { html, useForm, useId, useJob, useLayoutEffect, useState } from "../lib/view.js";
import { Button, Check, Field, LinkButton, Section } from "../ui/controls.js";
import { isShared, mayWrite, scopeName, scopeOptions, SCOPES } from "../ui/facts.js";
import { Icon } from "../ui/icons.js";
import { Card, Failure, Notice } from "../ui/layout.js";

const TYPING_PAUSE = 300;
const DEFAULTS = {
  overwrite: false,
  backup: false,
  scope: "",
  user: "",
  thread: "",
  encoding: "",
  sheet: "",
  ignore: [],
};
const ENCODINGS = [
  ["", "UTF-8"],
  ["cp1251", "Windows-1251"],
  ["utf-16", "UTF-16"],
  ["cp1252", "Windows-1252"],
  ["koi8-r", "KOI8-R"],
  ["cp866", "CP866"],
];

export function Import({ me, project, reloadProjects }) {
  const [file, setFile] = useState(null);
  const form = useForm(DEFAULTS);
  const [check, write] = [useJob(), useJob()];
  useLeaveWarning(write.busy);

  function run(dry_run, controls) {
    const { backup, scope, user, thread, ...rest } = form.values;
    const owner = { user: scope && !isShared(scope) && user, thread: scope === "thread" && thread };
    const options = Object.entries({ ...rest, ...owner, scope, dry_run, project: backup && project });
    const given = Object.fromEntries(options.filter(([, value]) => value));
    return importFile(backup ? "import" : inProject(project, "import"), file, given, controls);
  }
  const startCheck = () => check.start((controls) => run(true, controls));
  // A backup may bring projects with it.
  const startWrite = () =>
    write.start((controls) => run(false, controls).finally(() => form.values.backup && reloadProjects()));

  useLayoutEffect(() => {
    // What was found with other options says nothing of these.
    check.reset();
    write.reset();
    const timer = file && setTimeout(startCheck, TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [file, form.values]);

  const written = write.result?.written;
  const report = write.result ?? check.result;
  const changes = report ? report.counts.created + report.counts.updated : 0;
  const error = write.error ?? check.error;
  const interrupted = write.stopped || (write.error && write.progress?.written);
  const checking = file && !check.result && !check.error;

  return html`
    <${Card} title=${t("Import")} lead=${t("The whole file is checked first. Nothing is written until you confirm.")}>
      <fieldset class="stack" disabled=${write.busy}>
        <${FilePicker} file=${file} onFile=${(next) => (setFile(next), form.set(DEFAULTS))} />
        ${
          file
            ? html`
                <${Options} me=${me} form=${form} />
              `
            : html`
                <${Example} />
              `
        }
      </fieldset>
      ${
        (checking || write.busy) &&
        html`
          <${Progress} reply=${write.busy ? write.progress : check.progress} />
        `
      }
      <${Failure} error=${error} retry=${check.error && check.error.status !== 400 && startCheck} />
      ${
        error?.columns &&
        html`
          <div>
            <${Button} onClick=${() => form.set({ ignore: [...form.values.ignore, ...error.columns] })}>
              ${t("Skip these columns: {names}", { names: error.columns.join(", ") })}
            <//>
          </div>
        `
      }
      ${
        interrupted &&
        html`
          <${Notice} kind="warn" role="alert">
            ${t("The import stopped, and some records may be written already. Run it again to finish: nothing will be doubled.")}
          <//>
        `
      }
      ${
        report &&
        !write.busy &&
        html`
          <${Report} ...${report} />
        `
      }
      ${
        written
          ? html`
              <div><${LinkButton} icon="memory" href=${link("memory")}>${t("Show the records")}<//></div>
            `
          : report &&
            !report.counts.bad &&
            (changes > 0 || form.values.backup) &&
            html`
              <div class="row">
                <${Button} kind="primary" icon="upload" busy=${write.busy} onClick=${startWrite}>
                  ${t("Import {n} record|Import {n} records", { n: changes })}
                <//>
                ${
                  write.busy &&
                  html`
                    <${Button} kind="quiet" onClick=${write.stop}>${t("Stop")}<//>
                  `
                }
              </div>
            `
      }
    <//>
  `;
}

function FilePicker({ file, onFile }) {
  const id = useId();
  function choose({ target }) {
    if (target.files.length) onFile(target.files[0]);
    // So that the same file can be chosen again once it is mended.
    target.value = "";
  }
  // The input covers the whole area, which makes it the target of a drop too.
  return html`
    <div class="drop">
      <input
        type="file"
        accept=".csv,.tsv,.txt,.xlsx,.jsonl,.ndjson,.json"
        title=""
        aria-label=${t("File to import")}
        aria-describedby=${id}
        onChange=${choose}
      />
      <${Icon} name="upload" />
      <strong id=${id}>${file ? file.name : t("Choose a file, or drop it here")}</strong>
      <span class="hint">
        ${file ? t("Choose another, or the same one after you change it") : "XLSX · CSV · JSON Lines"}
      </span>
    </div>
  `;
}

function Example() {
  const rows = [
    [t("Scope"), t("Key"), t("Value"), t("User")],
    [scopeName("project"), t("opening_hours"), "9:00–18:00", ""],
    [scopeName("user"), t("phone"), "+7 495 000-00-00", "u-1042"],
  ];
  return html`
    <div class="stack tight">
      <p class="hint">
        ${t("A sheet needs a header row, in English or Russian, like this one. You can add a “Description” column.")}
      </p>
      <table class="plain sheet" aria-label=${t("Example")}>
        <thead>
          <tr>
            ${rows[0].map(
              (cell) => html`
                <th scope="col">${cell}</th>
              `,
            )}
          </tr>
        </thead>
        <tbody>
          ${rows.slice(1).map(
            (row) => html`
              <tr>
                ${row.map(
                  (cell) => html`
                    <td>${cell}</td>
                  `,
                )}
              </tr>
            `,
          )}
        </tbody>
      </table>
    </div>
  `;
}

function Options({ me, form: { values, bind } }) {
  const scopes = [["", t("Not set")], ...scopeOptions(SCOPES.filter((scope) => mayWrite(me, scope)))];
  return html`
    <div class="columns">
      <${Field} label=${t("Scope for rows that have none")} options=${scopes} ...${bind("scope")} />
      <${Field} label=${t("Encoding")} options=${ENCODINGS} ...${bind("encoding")} />
    </div>
    ${
      values.scope &&
      !isShared(values.scope) &&
      html`
        <div class="columns">
          <${Field} label=${t("User for rows that have none")} ...${bind("user")} />
          ${
            values.scope === "thread" &&
            html`
              <${Field} label=${t("Thread for rows that have none")} ...${bind("thread")} />
            `
          }
        </div>
      `
    }
    <${Check}
      label=${t("Overwrite existing records")}
      hint=${t("The old values stay in each record's history.")}
      ...${bind("overwrite")}
    />
    <${Section} title=${t("More options")}>
      <${Field} label=${t("Only this sheet")} ...${bind("sheet")} />
      ${
        !me.project &&
        html`
          <${Check}
            label=${t("This file is a full backup")}
            hint=${t("Restores every project and agent in it, not only this project.")}
            ...${bind("backup")}
          />
        `
      }
    <//>
  `;
}

function Progress({ reply }) {
  const label = reply?.phase === "write" ? t("Writing records…") : t("Checking the file…");
  return html`
    <div class="stack tight">
      <div class="row spread">
        <span role="status">${label}</span>
        ${
          reply &&
          html`
            <span class="hint">${Math.floor(reply.progress * 100)}%</span>
          `
        }
      </div>
      <progress aria-label=${label} value=${reply?.progress ?? 0} />
    </div>
  `;
}

function verdict({ bad, created, updated }, written) {
  if (written) return t("The import is finished.");
  if (bad)
    return t("{n} row has an error. Nothing was written.|{n} rows have errors. Nothing was written.", { n: bad });
  return created + updated
    ? t("The file is ready to import. Nothing is written yet.")
    : t("This file changes no records.");
}

function Report({ counts, problems, written }) {
  const figures = [
    [t("New"), counts.created],
    [t("Overwritten"), counts.updated],
    [t("Already the same"), counts.unchanged],
    [t("Different, left as they are"), counts.skipped],
    [t("Already expired"), counts.expired],
  ].filter(([, count]) => count > 0);
  const manySheets = new Set(problems.map(({ sheet }) => sheet)).size > 1;
  function problemRow(problem) {
    const { summary, detail } = explainRow(problem);
    return html`
      <tr>
        <td>
          ${problem.row}${
            manySheets &&
            html`
              <div class="note">${problem.sheet}</div>
            `
          }
        </td>
        <td>
          ${summary}${
            detail &&
            html`
              <div class="hint" lang="en">${detail}</div>
            `
          }
        </td>
      </tr>
    `;
  }
  return html`
    <${Notice} kind=${counts.bad ? "bad" : "good"} role=${counts.bad ? "alert" : "status"}>
      ${verdict(counts, written)}
    <//>
    ${
      figures.length > 0 &&
      (written || !counts.bad) &&
      html`
        <dl class="figures">
          ${figures.map(
            ([label, n]) => html`
              <div>
                <dt>${label}</dt>
                <dd>${t("{n}", { n })}</dd>
              </div>
            `,
          )}
        </dl>
      `
    }
    ${
      problems.length > 0 &&
      html`
        <div class="scrolls" tabindex="0" role="group" aria-label=${t("Rows with errors")}>
          <table class="plain problems">
            <thead>
              <tr>
                <th scope="col">${t("Row")}</th>
                <th scope="col">${t("Problem")}</th>
              </tr>
            </thead>
            <tbody>${problems.map(problemRow)}</tbody>
          </table>
        </div>
      `
    }
    ${
      counts.bad > problems.length &&
      html`
        <p class="hint">${t("Only the first {n} are listed.", { n: problems.length })}</p>
      `
    }
  `;
}
