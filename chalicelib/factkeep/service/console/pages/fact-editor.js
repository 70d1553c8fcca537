// The dialog that adds or edits a fact.
import { useAction } from "../lib/action.js";
import { admin, inProject } from "../lib/api.js";
import { dateTime, t } from "../lib/i18n.js";
import { compact, indent, isFactJson } from "../lib/json.js";
import { useLeaveWarning } from "../lib/route.js";
import { html, useForm, useLoad, useMemo, useState } from "../lib/view.js";
import { Button, Check, Choice, Field, Section } from "../ui/controls.js";
import {
  authorName,
  compare,
  isJson,
  isShared,
  LongText,
  mayWrite,
  scopeHint,
  scopeOptions,
  SCOPES,
  sourceName,
  typeNames,
  valueText,
} from "../ui/facts.js";
import { Icon } from "../ui/icons.js";
import { Failure, Loaded, Notice } from "../ui/layout.js";
import { confirm, Dialog, toast } from "../ui/overlays.js";

/** An instant as the local time that a datetime-local input holds. */
function localTime(iso) {
  const date = new Date(iso);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

const draftOf = (fact) => ({
  scope: fact.scope,
  key: fact.key ?? "",
  user: fact.user ?? "",
  thread: fact.thread ?? "",
  value: valueText(fact) ?? "",
  value_format: isJson(fact) ? "json" : "text",
  description: fact.description ?? "",
  memory_type: fact.memory_type ?? "semantic",
  confidence: String(fact.confidence ?? 1),
  expires_at: fact.expires_at ? localTime(fact.expires_at) : "",
  locked: fact.locked ?? isShared(fact.scope),
});

/** A draft as the API takes it. */
const fieldsOf = (draft) => ({
  ...draft,
  user: (!isShared(draft.scope) && draft.user) || undefined,
  thread: draft.scope === "thread" ? draft.thread : undefined,
  value: draft.value_format === "json" ? compact(draft.value) : draft.value,
  description: draft.description || null,
  confidence: Number(draft.confidence),
  expires_at: draft.expires_at ? new Date(draft.expires_at).toISOString() : null,
});

/** The names of what was edited. Nothing else is sent, so it stays exactly as it is stored. */
function editedNames(draft, original) {
  const names = Object.keys(draft).filter((name) => draft[name] !== original[name]);
  return names.some((name) => name.startsWith("value")) ? [...names, "value", "value_format"] : names;
}

const pick = (object, names) => Object.fromEntries(names.map((name) => [name, object[name]]));

/** The editor for the fact that the address names, which may not be among the rows on show. */
export function OpenFact({ id, known, ...props }) {
  const [first] = useState(known);
  const load = useLoad(
    async (signal) => first ?? admin("GET", inProject(props.project, "facts", id), { signal }),
    [id],
  );
  const fact = first ?? load.data;
  if (fact)
    return html`
      <${FactEditor} fact=${fact} ...${props} />
    `;
  return html`
    <${Dialog} title=${t("Edit record")} onClose=${props.onClose}><${Loaded} from=${load} /><//>
  `;
}

export function FactEditor({ me, project, fact, start, onSaved, onClose }) {
  const scopes = SCOPES.filter((scope) => mayWrite(me, scope));
  // The stored version that a save replaces. There is none for a new or meanwhile deleted fact.
  const [stored, setStored] = useState(fact);
  const [conflict, setConflict] = useState(null);
  const original = useMemo(
    () =>
      draftOf(
        stored ?? {
          scope: scopes.includes(start?.scope) ? start.scope : start?.user ? "user" : "project",
          user: start?.user,
        },
      ),
    [stored],
  );
  const form = useForm(original);
  const draft = form.values;
  const work = useAction();
  const edited = editedNames(draft, original);
  const unsaved = edited.some((name) => name !== "scope" && (stored || name !== "locked"));
  const readOnly = fact && !mayWrite(me, fact.scope);
  const badJson = draft.value_format === "json" && !isFactJson(draft.value);
  useLeaveWarning(unsaved);

  /** Puts the edits on top of the other writer's version, and shows both before anything is saved. */
  async function showConflict() {
    const theirs = await admin("GET", inProject(project, "facts", stored.id));
    const merged = { ...draftOf(theirs), ...pick(draft, edited) };
    const mine = { ...fieldsOf(merged), value_json: merged.value_format === "json" ? merged.value : null };
    setConflict({
      theirs,
      parts: compare(theirs, mine).filter(({ name, was, now }) => name === "value" || was !== now),
    });
    setStored(theirs);
    form.set(merged);
    onSaved(theirs);
  }

  async function write() {
    if (!stored) return admin("POST", inProject(project, "facts"), { body: fieldsOf(draft) });
    const body = { ...pick(fieldsOf(draft), edited), expected_version: stored.version };
    return admin("PATCH", inProject(project, "facts", stored.id), { body }).catch((error) => {
      if (error.code === "version_conflict") return showConflict();
      throw error;
    });
  }

  async function save() {
    if (stored && !edited.length) return onClose();
    try {
      const saved = await write();
      if (!saved) return;
      onSaved(saved);
      onClose();
      toast(stored ? t("Saved") : t("Record added"));
    } catch (error) {
      if (!stored || error.status !== 404) throw error;
      setStored(null);
      setConflict({ deleted: true });
    }
  }

  function close() {
    if (!unsaved) return onClose();
    confirm({
      title: t("Discard your changes?"),
      text: t("They have not been saved."),
      action: t("Discard"),
      run: onClose,
    });
  }

  const title = readOnly ? t("View record") : fact ? t("Edit record") : t("New record");
  const footer = html`
    <${Failure} error=${work.error} />
    <${Button} onClick=${close}>${readOnly ? t("Close") : t("Cancel")}<//>
    ${
      !readOnly &&
      html`
        <${Button} type="submit" kind="primary" busy=${work.busy} disabled=${badJson}>
          ${stored ? t("Save") : t("Add")}
        <//>
      `
    }
  `;
  return html`
    <${Dialog} title=${title} onClose=${close} onSubmit=${() => readOnly || badJson || work.run(save)} footer=${footer}>
      ${
        readOnly &&
        html`
          <${Notice}>${t("Only an admin of the whole organization can change this record.")}<//>
        `
      }
      ${
        conflict &&
        html`
          <${Conflict} key=${conflict.theirs?.version} ...${conflict} />
        `
      }
      <${Identity} form=${form} fixed=${Boolean(fact)} scopes=${fact ? SCOPES : scopes} />
      <${Value} form=${form} invalid=${badJson} readOnly=${readOnly} autofocus=${Boolean(fact)} />
      <${Field} label=${t("Description")} rows="2" readOnly=${readOnly} dir="auto" ...${form.bind("description")} />
      <${Section} title=${t("Type, confidence, expiry and lock")}>
        <div class="columns">
          <${Field}
            label=${t("Type")}
            options=${Object.entries(typeNames())}
            disabled=${readOnly}
            ...${form.bind("memory_type")}
          />
          <${Field}
            label=${t("Confidence")}
            type="number"
            min="0"
            max="1"
            step="any"
            required
            readOnly=${readOnly}
            hint=${stored?.confidence < 1 && t("A new value resets it to 1, unless you change it too.")}
            onInvalid=${unfold}
            ...${form.bind("confidence")}
          />
          <${Field}
            label=${t("Expires")}
            type="datetime-local"
            max="9999-12-30T00:00"
            readOnly=${readOnly}
            onInvalid=${unfold}
            ...${form.bind("expires_at")}
          />
        </div>
        <${Check}
          label=${t("Locked")}
          hint=${t("Agents can read it, but cannot change or delete it.")}
          disabled=${readOnly}
          ...${form.bind("locked")}
        />
      <//>
      ${
        stored &&
        html`
          <p class="hint">
            ${[sourceName(stored.source), t("Created {date}", { date: dateTime(stored.created_at) })].join(" · ")}
          </p>
        `
      }
    <//>
  `;
}

// A browser cannot point at an invalid field while it is folded away.
const unfold = (event) => (event.target.closest("details").open = true);

function Identity({ form, fixed, scopes }) {
  const { scope } = form.values;
  const text = (name) => ({ ...form.bind(name), readOnly: fixed, dir: "auto" });
  return html`
    <div class="columns">
      <${Field}
        label=${t("Memory scope")}
        hint=${scopeHint(scope)}
        options=${scopeOptions(scopes)}
        disabled=${fixed}
        autofocus=${!fixed}
        value=${scope}
        onValue=${(next) => form.set({ scope: next, locked: isShared(next) })}
      />
      <${Field}
        label=${t("Key")}
        required
        ...${text("key")}
        hint=${fixed ? t("Scope, owner and key cannot change.") : t("A short name, such as delivery_address.")}
      />
    </div>
    ${
      !isShared(scope) &&
      html`
        <div class="columns">
          <${Field}
            label=${t("User ID")}
            required=${scope === "user"}
            ...${text("user")}
            hint=${!fixed && scope === "thread" && t("Leave it empty if the conversation has no user.")}
          />
          ${
            scope === "thread" &&
            html`
              <${Field} label=${t("Thread ID")} required ...${text("thread")} />
            `
          }
        </div>
      `
    }
  `;
}

function Value({ form, invalid, readOnly, autofocus }) {
  const { value, value_format } = form.values;
  const json = value_format === "json";
  const verdict = invalid
    ? html`
        <span class="bad-text">
          <${Icon} name="alert" />
          ${value.trim() === "null" ? t("A value cannot be null") : t("Not valid JSON")}
        </span>
      `
    : html`
        <span class="good-text">
          <${Icon} name="check" />
          ${t("Valid JSON")}
        </span>
      `;
  const formats = [
    ["text", t("Text"), readOnly],
    ["json", "JSON", readOnly],
  ];
  return html`
    <div class="value-editor">
      <${Choice} label=${t("Value format")} options=${formats} ...${form.bind("value_format")} />
      <${Field}
        kind=${json ? "json" : ""}
        label=${t("Value")}
        rows="4"
        spellcheck=${!json && value.length < 5000}
        autofocus=${autofocus}
        readOnly=${readOnly}
        aria-invalid=${invalid && value !== ""}
        hint=${
          json &&
          html`
            <span role="status">${value ? verdict : t("An object, a list, a number, true or false.")}</span>
          `
        }
        ...${form.bind("value")}
      />
      ${
        json &&
        !invalid &&
        !readOnly &&
        html`
          <${Button} kind="quiet small" onClick=${() => form.set({ value: indent(value) })}>${t("Tidy up")}<//>
        `
      }
    </div>
  `;
}

const reveal = (element) => element?.scrollIntoView({ block: "start" });

function Conflict({ deleted, theirs, parts }) {
  if (deleted) {
    return html`
      <div ref=${reveal}>
        <${Notice} kind="warn" role="alert">
          ${t("This record was deleted while you were editing. Your text is still here: add it again, or cancel.")}
        <//>
      </div>
    `;
  }
  const version = (title, side) => html`
    <div class="stack tight" role="group" aria-label=${title}>
      <h3>${title}</h3>
      ${parts.map(
        (part) => html`
          <div>
            <div class="hint">${part.label}</div>
            <${LongText} text=${part[side]} />
          </div>
        `,
      )}
    </div>
  `;
  return html`
    <div class="conflict stack" ref=${reveal}>
      <${Notice} kind="warn" role="alert">
        <p><strong>${t("This record changed while you were editing.")}</strong></p>
        <p class="detail">
          ${[authorName(theirs.updated_by), dateTime(theirs.updated_at)].filter(Boolean).join(" · ")}
        </p>
        <p>
          ${t("The form below has your edits on top of the saved version. If you save it, the saved version stays in the history.")}
        </p>
      <//>
      <div class="columns">${version(t("Saved version"), "was")}${version(t("Your version"), "now")}</div>
    </div>
  `;
}
