// The fields of the import form.
import { t } from "../lib/i18n.js";
import { fieldName } from "../lib/import-words.js";
import { html, useId } from "../lib/view.js";
import { Button, Check, Field, Section } from "../ui/controls.js";
import { isShared, mayWrite, scopeName, scopeOptions, SCOPES } from "../ui/facts.js";
import { Icon } from "../ui/icons.js";

const ENCODINGS = [
  ["", "UTF-8"],
  ["cp1251", "Windows-1251"],
  ["utf-16", "UTF-16"],
  ["cp1252", "Windows-1252"],
  ["koi8-r", "KOI8-R"],
  ["cp866", "CP866"],
];
const FIELDS = ["key", "value", "description", "scope", "user", "thread", "memory_type", "expires_at", "happened_at"];

export function Columns({ columns, form, refused }) {
  const chosen = form.values.columns;
  function choice({ heading, field, sample }) {
    const current = Object.hasOwn(chosen, heading) ? chosen[heading] : field;
    const fields = field && !FIELDS.includes(field) ? [...FIELDS, field] : FIELDS;
    const options = [
      ...(current === null ? [["?", t("Choose…")]] : []),
      ...fields.map((name) => [name, fieldName(name)]),
      ["", t("Skip this column")],
    ];
    return html`
      <${Field}
        key=${heading}
        label=${t("Column “{name}”", { name: heading })}
        hint=${sample}
        options=${options}
        value=${current ?? "?"}
        aria-invalid=${refused && current === null}
        onValue=${(to) => form.set({ columns: { ...chosen, [heading]: to } })}
      />
    `;
  }
  const unknown = columns.filter(({ heading, field }) => field === null && !Object.hasOwn(chosen, heading));
  const names = unknown.map(({ heading }) => heading);
  const skip = () => form.set({ columns: { ...chosen, ...Object.fromEntries(names.map((name) => [name, ""])) } });
  const mapped = columns.some(({ heading }) => Object.hasOwn(chosen, heading));
  const hasHeader = ["key", "value"].every((name) => columns.some(({ field }) => field === name));
  return html`
    <${Section} title=${t("Columns")} open=${refused || mapped}>
      <div class="import-columns">${columns.map(choice)}</div>
      <p class="hint">${t("Several columns set to “Value” become one JSON value.")}</p>
      ${
        refused &&
        names.length > 0 &&
        hasHeader &&
        html`
          <div><${Button} onClick=${skip}>${t("Skip these columns: {names}", { names: names.join(", ") })}<//></div>
        `
      }
    <//>
  `;
}

export function FilePicker({ file, onFile }) {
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
        ${file ? t("Choose another, or the same one after you change it") : "XLSX · CSV · JSON Lines · mem0 · LangGraph"}
      </span>
    </div>
  `;
}

export function Example() {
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

export function Options({ me, form: { values, bind } }) {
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
      <${Field}
        label=${t("LangGraph namespaces")}
        hint=${t("Where a namespace has the user, such as {pattern}. Separate several with commas.", { pattern: "acme/{user}" })}
        ...${bind("namespaces")}
      />
    <//>
  `;
}
