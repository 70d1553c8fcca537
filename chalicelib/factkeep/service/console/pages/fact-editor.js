// The dialog that adds or edits a fact.
import { useAction } from "../lib/action.js";
import { admin, inProject } from "../lib/api.js";
import { draftOf, editedNames, fieldsOf, isShared, pick, rebase } from "../lib/drafts.js";
import { fieldProblem } from "../lib/errors.js";
import { dateTime, t } from "../lib/i18n.js";
import { indent, jsonProblem } from "../lib/json.js";
import { currentFact } from "../lib/lookups.js";
import { useLeaveWarning } from "../lib/route.js";
import { html, useForm, useLayoutEffect, useLoad, useMemo, useRef, useState } from "../lib/view.js";
import { Button, Check, Choice, Field, Section, trimId } from "../ui/controls.js";
import { compare, Side } from "../ui/differences.js";
import { authorName, mayWrite, scopeHint, scopeOptions, SCOPES, sourceName, typeNames } from "../ui/facts.js";
import { Icon } from "../ui/icons.js";
import { Loaded, Notice } from "../ui/layout.js";
import { confirm, Dialog, toast } from "../ui/overlays.js";
import { mayChange } from "../ui/roles.js";
import { CitedMessages } from "./conversations.js";

/** The editor for the fact that the address names. It is read again, since its row may be out of date. */
export function OpenFact({ id, onGone, ...props }) {
  const load = useLoad(() => currentFact(props.project, id), [id]);
  useLayoutEffect(() => {
    if (load.data) props.onCurrent(load.data);
    else if (load.data === null) onGone();
  }, [load.data]);
  if (load.data)
    return html`
      <${FactEditor} fact=${load.data} onAdded=${props.onCurrent} ...${props} />
    `;
  const gone = () => html`
    <${Notice} kind="warn" role="alert">${t("This record no longer exists. It was deleted, or it expired.")}<//>
  `;
  return html`
    <${Dialog} title=${t("Edit record")} onClose=${props.onClose}><${Loaded} from=${load}>${gone}<//><//>
  `;
}

const IDENTITY = ["scope", "key", "user", "thread"];

const jsonIsValid = (draft) => draft.value_format !== "json" || !jsonProblem(draft.value);

const blankFact = (start, scopes) => ({
  scope: scopes.includes(start?.scope) ? start.scope : start?.user ? "user" : "project",
  user: start?.user,
});

/** `onCurrent(fact)` hears of each newer version that the editor meets, and `onAdded(fact)` of a new fact. */
export function FactEditor({ me, project, fact, start, onCurrent, onAdded, onClose }) {
  const scopes = SCOPES.filter((scope) => mayWrite(me, scope));
  // The stored version that a save replaces. There is none for a new or meanwhile deleted fact.
  const [stored, setStored] = useState(fact);
  const [conflict, setConflict] = useState(null);
  const original = useMemo(() => draftOf(stored ?? blankFact(start, scopes)), [stored]);
  const form = useForm(original);
  const draft = form.values;
  // What the form holds when a slow reply comes, which may be more than was sent.
  const latest = Object.assign(useRef(), { current: draft });
  const work = useAction(t("Saving “{key}”", { key: draft.key }));
  const edited = editedNames(draft, original);
  const unsaved = edited.some((name) => name !== "scope" && (stored || name !== "locked"));
  const readOnly = fact && !mayWrite(me, fact.scope);
  const badJson = useMemo(
    () => draft.value_format === "json" && jsonProblem(draft.value),
    [draft.value, draft.value_format],
  );
  useLeaveWarning(unsaved);

  async function create(request) {
    const ids = { user: trimId(draft.user, start?.user), thread: trimId(draft.thread) };
    const body = fieldsOf({ ...draft, ...ids }, fact);
    const saved = await admin("POST", inProject(project, "facts"), { body, request }).catch((error) => {
      throw error.code === "key_exists" ? Object.assign(error, { field: "key" }) : error;
    });
    onAdded(saved);
    return saved;
  }

  async function update(request) {
    const body = { ...pick(fieldsOf(draft, stored), edited), expected_version: stored.version };
    try {
      const saved = await admin("PATCH", inProject(project, "facts", stored.id), { body, request });
      onCurrent(saved);
      toast(t("Saved “{key}”", { key: saved.key }));
      return saved;
    } catch (error) {
      if (error.code === "version_conflict" || error.code === "fact_not_found")
        showConflict(await currentFact(project, stored.id));
      throw error;
    }
  }

  /** Puts the edits on top of the other writer's version, and shows both before anything is saved. */
  function showConflict(theirs) {
    setStored(theirs);
    if (!theirs) return setConflict({ deleted: true });
    const merged = rebase(original, jsonIsValid(latest.current) ? latest.current : draft, draftOf(theirs));
    const mine = { ...fieldsOf(merged, theirs), value_json: merged.value_format === "json" ? merged.value : null };
    setConflict({
      theirs,
      parts: compare(theirs, mine).filter(({ name, was, now }) => name === "value" || was !== now),
    });
    form.set(merged);
    onCurrent(theirs);
  }

  function afterSave(saved) {
    if (latest.current === draft) return onClose();
    setStored(saved);
    setConflict(null);
    form.set({
      ...draftOf(saved),
      ...pick(latest.current, editedNames(latest.current, draft)),
      ...pick(draftOf(saved), IDENTITY),
    });
  }

  function save() {
    if (readOnly || badJson) return;
    if (stored && !edited.length && !work.outcomeUnknown) onClose();
    else work.run(stored ? update : create, afterSave);
  }

  function close() {
    if (work.busy) return work.cancel();
    if (!unsaved && !work.outcomeUnknown) return onClose();
    const question = work.outcomeUnknown
      ? {
          title: t("Close without an answer?"),
          text: t("Your save was sent, and cannot be called back. It may still be stored."),
          action: t("Close anyway"),
        }
      : { title: t("Discard your changes?"), text: t("They have not been saved."), action: t("Discard") };
    confirm({ ...question, run() {}, then: onClose });
  }

  // The conflict view says it better than the error does.
  const explained = conflict && ["version_conflict", "fact_not_found"].includes(work.error?.code);
  const fixed = Boolean(fact ?? stored);
  const title = readOnly ? t("View record") : fixed ? t("Edit record") : t("New record");
  const footer = html`
    <${Button} onClick=${close}>${readOnly ? t("Close") : t("Cancel")}<//>
    ${
      !readOnly &&
      html`
        <${Button} type="submit" kind="primary" busy=${work.busy} disabled=${Boolean(badJson)}>
          ${stored ? t("Save") : t("Add")}
        <//>
      `
    }
  `;
  return html`
    <${Dialog}
      title=${title}
      onClose=${close}
      action=${explained ? { ...work, error: null } : work}
      onSubmit=${save}
      footer=${footer}
    >
      ${
        readOnly &&
        html`
          <${Notice}>
            ${mayChange(me) ? t("Only an admin of the whole organization can change this record.") : t("Your key only lets you look.")}
          <//>
        `
      }
      ${
        conflict &&
        html`
          <${Conflict} key=${conflict.theirs?.version} ...${conflict} />
        `
      }
      <${Identity} form=${form} fixed=${fixed} scopes=${fixed ? SCOPES : scopes} />
      <${Value} form=${form} problem=${badJson} readOnly=${readOnly} autofocus=${Boolean(fact)} />
      <${Field} label=${t("Description")} rows="2" readOnly=${readOnly} dir="auto" ...${form.bind("description")} />
      <${Section} title=${t("Type, confidence, dates and lock")}>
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
            ...${form.bind("confidence")}
          />
          <${Field}
            label=${t("Expires")}
            type="datetime-local"
            max="9000-12-30T00:00"
            readOnly=${readOnly}
            ...${form.bind("expires_at")}
          />
        </div>
        <div class="columns">
          <${Field}
            label=${t("Date of the event")}
            type="date"
            max="9000-12-31"
            data-reason="not_time"
            required=${Boolean(draft.happened_time)}
            readOnly=${readOnly}
            hint=${t("If empty, a date in the key counts, or else when the record was created.")}
            ...${form.bind("happened_at")}
          />
          <${Field}
            label=${t("Time of the event")}
            type="time"
            readOnly=${readOnly}
            hint=${t("Optional.")}
            ...${form.bind("happened_time")}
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
        stored?.cites &&
        html`
          <${CitedMessages} project=${project} fact=${stored} />
        `
      }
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

function Value({ form, problem, readOnly, autofocus }) {
  const invalid = Boolean(problem);
  const { value, value_format } = form.values;
  const json = value_format === "json";
  const verdict = invalid
    ? html`
        <span class="bad-text">
          <${Icon} name="alert" />
          ${fieldProblem({ reason: problem })}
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
  const version = (title, tag, side, other) => html`
    <div class="stack tight" role="group" aria-label=${title}>
      <h3>${title}</h3>
      ${parts.map(
        (part) => html`
          <div>
            <div class="hint">${part.label}</div>
            <${Side} tag=${tag} text=${part[side]} other=${part[other]} />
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
      <div class="columns">
        ${version(t("Saved version"), "del", "was", "now")}${version(t("Your version"), "ins", "now", "was")}
      </div>
    </div>
  `;
}
