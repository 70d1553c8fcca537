// A file is checked as soon as it is chosen, and written only when the admin has seen what it will do.
import { reportUnfinished } from "../lib/action.js";
import { inProject, session } from "../lib/api.js";
import { checkRecords, emptyWrite, readFile, writeRecords } from "../lib/files.js";
import { t } from "../lib/i18n.js";
import { explainFile } from "../lib/import-words.js";
import { link, useLeaveWarning } from "../lib/route.js";
import { html, useForm, useJob, useLayoutEffect, useRef, useState } from "../lib/view.js";
import { Button, Check, LinkButton, trimId } from "../ui/controls.js";
import { isShared } from "../ui/facts.js";
import { Card, Failure, Notice } from "../ui/layout.js";
import { Columns, Example, FilePicker, Options } from "./import-form.js";
import { changeCount, Report } from "./import-report.js";

const TYPING_PAUSE = 300;
const DEFAULTS = {
  overwrite: false,
  force: false,
  scope: "",
  user: "",
  thread: "",
  encoding: "",
  sheet: "",
  namespaces: "",
  columns: {},
};

const given = (options) => Object.fromEntries(Object.entries(options).filter(([, value]) => value));

function readOptions({ encoding, sheet, namespaces, columns }) {
  const ignore = Object.keys(columns).filter((heading) => !columns[heading]);
  return { ...given({ encoding, sheet }), namespaces: namespaces.match(/[^\s,]+/g), columns: given(columns), ignore };
}

function writeOptions({ overwrite, force, scope, user, thread }) {
  const owner = { user: scope && !isShared(scope) && trimId(user), thread: scope === "thread" && trimId(thread) };
  return given({ overwrite, force, scope, ...owner });
}

export function Import({ me, project, reloadProjects }) {
  const [file, setFile] = useState(null);
  // They outlast a check, so that the fields for mapping them stay while the next one runs.
  const [columns, setColumns] = useState([]);
  // Whether this file's import has begun, after which "nothing is written" may be untrue.
  const [begun, setBegun] = useState(false);
  const form = useForm(DEFAULTS);
  const [check, write] = [useJob(), useJob()];
  const lastRead = useRef({});
  const written = useRef();
  useLeaveWarning(write.busy);
  const writing = useRef();
  writing.current = write.busy && file;
  useLayoutEffect(() => () => writing.current && reportLeft(writing.current, written.current.counts), []);

  async function read(controls) {
    const options = readOptions(form.values);
    const asked = JSON.stringify(options);
    try {
      if (lastRead.current.file !== file || lastRead.current.asked !== asked)
        lastRead.current = { file, asked, found: await readFile(file, options, controls) };
    } catch (error) {
      if (error.columns) setColumns(error.columns);
      throw error;
    }
    setColumns(lastRead.current.found.columns);
    return lastRead.current.found;
  }
  const startCheck = () =>
    check.start(async (controls) => {
      const found = await read(controls);
      // A backup's rows go to their own projects.
      const backup = found.backup && !me.project;
      const options = { ...writeOptions(form.values), ...(backup && { project }) };
      const job = [backup ? "import" : inProject(project, "import"), options, found];
      return { ...(await checkRecords(...job, controls)), notes: found.notes, backup, job };
    });
  function startWrite() {
    const { job, backup } = check.result;
    if (written.current) written.current.repeated = true;
    else written.current = emptyWrite(check.result);
    setBegun(true);
    write.start((controls) =>
      writeRecords(...job, written.current, controls).finally(() => backup && reloadProjects()),
    );
  }
  function choose(next) {
    // A mended file keeps the options. Forcing was a decision about the rows that were listed.
    form.set(write.result ? DEFAULTS : { force: false });
    setBegun(begun && !write.result);
    setColumns([]);
    setFile(next);
  }

  useLayoutEffect(() => {
    // What was found with other options says nothing of these.
    check.reset();
    write.reset();
    written.current = null;
    const timer = file && setTimeout(startCheck, TYPING_PAUSE);
    return () => clearTimeout(timer);
  }, [file, form.values, project]);

  const interrupted = write.stopped || write.error;
  const report = write.result ? { ...check.result, ...write.result } : !write.busy && !interrupted && check.result;
  const checking = file && !check.result && !check.error;
  const ready = report && !report.written && !report.counts.bad && changeCount(report.counts) > 0;

  return html`
    <${Card} title=${t("Import")} lead=${t("The whole file is checked first. Nothing is written until you confirm.")}>
      <fieldset class=${file ? "stack import-chosen" : "stack"} disabled=${write.busy}>
        <${FilePicker} file=${file} onFile=${choose} />
        ${
          file
            ? html`
                <${Options} me=${me} form=${form} />
              `
            : html`
                <${Example} />
              `
        }
        ${
          columns.length > 0 &&
          html`
            <${Columns}
              columns=${columns}
              form=${form}
              refused=${Boolean(check.error?.columns) || hasUnknownField(check.result)}
            />
          `
        }
      </fieldset>
      ${
        (checking || write.busy) &&
        html`
          <${Progress} ...${write.busy ? write.progress : check.progress} />
        `
      }
      <${FileFailure}
        error=${write.error ?? check.error}
        file=${file}
        project=${project}
        retry=${check.error && startCheck}
      />
      ${
        interrupted &&
        html`
          <${Interrupted} counts=${written.current?.counts ?? {}} />
        `
      }
      ${
        report &&
        html`
          <${Report} ...${report} begun=${begun} />
        `
      }
      ${
        (form.values.force || hasStale(check.result)) &&
        !write.busy &&
        !interrupted &&
        html`
          <${Check}
            label=${t("Also write the rows whose record has changed or gone since the export")}
            hint=${t("This brings back what was deleted or erased. A changed record also needs “Overwrite existing records”.")}
            ...${form.bind("force")}
          />
        `
      }
      <div class="row import-actions">
        ${
          write.result &&
          html`
            <${LinkButton} icon="memory" href=${link("memory")}>${t("Show the records")}<//>
          `
        }
        ${
          (ready || write.busy || interrupted) &&
          html`
            <${Button} kind="primary" icon="upload" busy=${write.busy} onClick=${startWrite}>
              ${interrupted ? t("Continue the import") : actionName(check.result)}
            <//>
          `
        }
        ${
          write.busy &&
          html`
            <${Button} kind="quiet" onClick=${write.stop}>${t("Stop")}<//>
          `
        }
      </div>
    <//>
  `;
}

/** Leaving the page or being signed out stops the writing, and the next page must say so. */
function reportLeft({ name }, counts) {
  const again = t("Import the file again to finish: nothing will be doubled.");
  const named = Boolean(session.get());
  const about = named
    ? t("The import of “{name}” stopped when its page was left.", { name })
    : t("The import stopped when you were signed out.");
  reportUnfinished(about, `${soFar(counts)} ${again}`, { named });
}

const hasStale = (report) =>
  report?.counts.stale > 0 || Boolean(report?.changes.agent?.some(({ status }) => status === "stale"));

const hasUnknownField = (report) => Boolean(report?.problems.some(({ code }) => code === "unknown_field"));

function actionName({ counts }) {
  const n = counts.created + counts.updated;
  return n ? t("Import {n} record|Import {n} records", { n }) : t("Restore the backup");
}

const soFar = ({ created = 0, updated = 0 }) =>
  t("Records written so far: {n}, and perhaps more from the request that was under way.", { n: created + updated });

function Interrupted({ counts }) {
  return html`
    <${Notice} kind="warn" role="alert">
      ${t("The import stopped partway.")} ${soFar(counts)} ${t("Continue to finish it: nothing will be doubled.")}
    <//>
  `;
}

function FileFailure({ error, file, project, retry }) {
  const known = error && explainFile(error);
  if (!known)
    return html`
      <${Failure} error=${error} retry=${error?.status !== 400 && retry} />
    `;
  // The name is only shown, so one that a shell would misread is replaced.
  const name = /^[\p{L}\d][\p{L}\d._-]*$/u.test(file.name) ? file.name : "FILE";
  return html`
    <${Notice} kind="bad" role="alert">
      <p>${known}</p>
      ${
        error.code === "too_large" &&
        html`
          <p><code>${`factkeep import ${name} --project ${project}`}</code></p>
        `
      }
    <//>
  `;
}

function Progress({ phase, done = 0 }) {
  const label = { write: t("Writing records…"), check: t("Checking the file…") }[phase] ?? t("Reading the file…");
  return html`
    <div class="stack tight">
      <div class="row spread">
        <span role="status">${label}</span>
        ${
          phase &&
          html`
            <span class="hint">${Math.floor(done * 100)}%</span>
          `
        }
      </div>
      <progress aria-label=${label} value=${done} />
    </div>
  `;
}
