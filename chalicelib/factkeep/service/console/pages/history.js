// A fact's revisions, and the shared facts that were deleted. Both can be restored.
import { useAction } from "../lib/action.js";
import { admin, ApiError, inProject } from "../lib/api.js";
import { dateTime, t } from "../lib/i18n.js";
import { usePages } from "../lib/paging.js";
import { link } from "../lib/route.js";
import { html, useForm, useState } from "../lib/view.js";
import { Button, Check, IconButton } from "../ui/controls.js";
import { Differences, differences } from "../ui/differences.js";
import {
  authorName,
  KeyAndNote,
  LastChange,
  LongText,
  mayWrite,
  Owner,
  ScopeTag,
  ValuePreview,
  valueText,
} from "../ui/facts.js";
import { ActionStatus } from "../ui/forms.js";
import { Empty, focusHeading, More, Page, Table } from "../ui/layout.js";
import { ActionDialog, Dialog, toast } from "../ui/overlays.js";
import { confirmPurge, purgeButtons } from "./purge.js";

const actionName = (action) =>
  ({
    created: t("Record created"),
    updated: t("Record changed"),
    deleted: t("Record deleted"),
    restored: t("Record restored"),
    imported: t("Record imported"),
    expired: t("Record expired"),
  })[action];

const isGone = ({ action }) => action === "deleted" || action === "expired";

const hasPassed = (iso) => Boolean(iso) && new Date(iso) <= Date.now();

/** Refused if the fact is no longer at `latest`, so that a change nobody saw is not replaced. */
async function restore(project, { id, version }, latest, request, options) {
  const body = { version, expected_version: latest.version, ...options };
  const fact = await admin("POST", inProject(project, "facts", id, "restore"), { body, request });
  const { key, expires_at } = fact;
  if (fact.version === latest.version) toast(t("Nothing changed: “{key}” was like that already.", { key }));
  else if (expires_at) toast(t("Restored “{key}”. It expires on {date}.", { key, date: dateTime(expires_at) }));
  else if (latest.expires_at) toast(t("Restored “{key}”. It no longer expires.", { key }));
  else toast(t("Restored “{key}”", { key }));
  return fact;
}

export function History({ me, project, id, onRestored, onPurged, onClose }) {
  const pages = usePages(inProject(project, "facts", id, "history"), "revisions");
  const [chosen, setChosen] = useState(null);
  const [latest] = pages.items;
  const bringBack = (revision) => setChosen({ revision, latest });
  const purging =
    latest && mayWrite(me, latest.scope) ? purgeButtons(project, pages, (fact) => (onPurged(fact), onClose())) : [];
  return html`
    <${Dialog} kind="drawer" title=${t("History")} onClose=${onClose} footer=${purging.length > 0 && purging}>
      ${
        latest &&
        html`
          <div class="row">
            <${ScopeTag} scope=${latest.scope} />
            <bdi class="key">${latest.key}</bdi>
            <${Owner} fact=${latest} />
          </div>
          <ol class="timeline">
            ${pages.items.map(
              (revision, at) => html`
                <li class="stack tight">
                  <div class="row spread">
                    <div>
                      <h3>${actionName(revision.action)}</h3>
                      <p class="hint">
                        ${[dateTime(revision.updated_at), authorName(revision.updated_by)].filter(Boolean).join(" · ")}
                      </p>
                    </div>
                    ${
                      at === 0 &&
                      !isGone(revision) &&
                      html`
                        <span class="tag">${t("Current")}</span>
                      `
                    }
                    ${
                      at > 0 &&
                      !isGone(revision) &&
                      mayWrite(me, revision.scope) &&
                      html`
                        <${Button} kind="small" onClick=${() => bringBack(revision)}>${t("Restore")}<//>
                      `
                    }
                  </div>
                  ${
                    !isGone(revision) &&
                    html`
                      <${Changes} before=${pages.items[at + 1]} after=${revision} />
                    `
                  }
                </li>
              `,
            )}
          </ol>
        `
      }
      ${
        pages.empty &&
        html`
          <p class="muted">${t("This record has no history.")}</p>
        `
      }
      <${More} pages=${pages} />
    <//>
    ${
      chosen &&
      html`
        <${RestoreRevision}
          ...${chosen}
          project=${project}
          onRestored=${onRestored}
          onStale=${pages.reload}
          then=${onClose}
          onClose=${() => setChosen(null)}
        />
      `
    }
  `;
}

function Changes({ before, after }) {
  const parts = before && !isGone(before) ? differences(before, after) : [];
  return parts.length
    ? html`
        <${Differences} parts=${parts} />
      `
    : html`
        <${LongText} text=${valueText(after)} />
      `;
}

/** Asks first, and shows what will change. The old lock and expiry come back only when they are ticked. */
function RestoreRevision({ project, revision, latest, onRestored, onStale, then, onClose }) {
  const parts = differences(latest, revision);
  const content = parts.filter(({ name }) => name !== "lock" && name !== "expiry");
  const [lock, expiry] = ["lock", "expiry"].map((name) => parts.some((part) => part.name === name));
  const { values, bind } = useForm({ with_lock: false, with_expiry: false });
  const changes = isGone(latest) || content.length > 0 || values.with_lock || values.with_expiry;
  const date = revision.expires_at && dateTime(revision.expires_at);
  const canExpire = expiry && !hasPassed(revision.expires_at);
  const run = (request) =>
    restore(project, revision, latest, request, values).then(onRestored, (error) => {
      if (error.code === "version_conflict") onStale();
      throw error.code === "not_found" ? new ApiError(404, { code: "revision_not_found" }) : error;
    });
  return html`
    <${ActionDialog}
      role="alertdialog"
      title=${t("Restore this version of “{key}”?", { key: latest.key })}
      action=${t("Restore")}
      ready=${changes}
      run=${run}
      then=${then}
      onClose=${onClose}
    >
      <div class="row">
        <${ScopeTag} scope=${latest.scope} />
        <${Owner} fact=${latest} />
      </div>
      <${Differences} parts=${content} />
      ${
        !content.length &&
        !isGone(latest) &&
        html`
          <p>${t("Its content is the same as the record's now.")}</p>
        `
      }
      ${
        lock &&
        html`
          <${Check}
            label=${revision.locked ? t("Lock it again") : t("Unlock it, so that agents can change it")}
            ...${bind("with_lock")}
          />
        `
      }
      ${
        canExpire &&
        html`
          <${Check}
            label=${date ? t("Let it expire on {date}, as it did then", { date }) : t("Remove its expiry")}
            ...${bind("with_expiry")}
          />
        `
      }
      ${
        latest.expires_at &&
        !hasPassed(latest.expires_at) &&
        !values.with_expiry &&
        html`
          <p class="hint">${t("Expires {date}", { date: dateTime(latest.expires_at) })}</p>
        `
      }
    <//>
  `;
}

/** Each row has its own action, so its error stands where its button is. */
function DeletedRow({ me, project, fact, drop, reload, onHistory }) {
  const work = useAction(`${t("Restore")}: ${fact.key}`);
  const bringBack = () =>
    work.run(
      (request) => restore(project, fact, fact, request),
      (restored) => (drop(restored), focusHeading()),
    );
  const stale = work.error?.status === 404 || work.error?.status === 409;
  return html`
    <tr>
      <td><${ScopeTag} scope=${fact.scope} /></td>
      <td><${KeyAndNote} fact=${fact} /></td>
      <td>
        <${ValuePreview} fact=${fact} />
        <${ActionStatus} of=${work} retry=${stale ? reload : bringBack} />
      </td>
      <td><${LastChange} fact=${fact} /></td>
      <td class="actions">
        <${IconButton} icon="history" label=${t("History")} about=${fact.key} onClick=${onHistory} />
        ${
          mayWrite(me, fact.scope) &&
          html`
            <${IconButton}
              kind="destructive"
              icon="trash"
              label=${t("Purge")}
              about=${fact.key}
              onClick=${() => confirmPurge(project, fact, drop)}
            />
          `
        }
        ${
          mayWrite(me, fact.scope) &&
          html`
            <${Button} kind="small" aria-label=${`${t("Restore")}: ${fact.key}`} busy=${work.busy} onClick=${bringBack}>
              ${t("Restore")}
            <//>
          `
        }
      </td>
    </tr>
  `;
}

export function DeletedPage({ me, project }) {
  const pages = usePages(inProject(project, "deleted"), "facts");
  const [opened, setOpened] = useState(null);
  const drop = (fact) => pages.edit((items) => items.filter(({ id }) => id !== fact.id));
  return html`
    <${Page}
      section=${html`
        <a href=${link("memory")}>${t("Memory")}</a>
      `}
      title=${t("Recently deleted")}
      lead=${t("Project and organization records stay here for 30 days. User and thread records are forgotten at once.")}
    >
      <div class="card flush">
        ${
          pages.items.length > 0 &&
          html`
            <${Table}
              kind="deleted"
              label=${t("Recently deleted")}
              columns=${[t("Scope"), t("Key"), t("Value"), t("Deleted"), t("Actions")]}
            >
              ${pages.items.map(
                (fact) => html`
                  <${DeletedRow}
                    key=${fact.id}
                    ...${{ me, project, fact, drop }}
                    reload=${pages.reload}
                    onHistory=${() => setOpened(fact.id)}
                  />
                `,
              )}
            <//>
          `
        }
        ${
          pages.empty &&
          html`
            <${Empty} icon="trash" title=${t("Nothing was deleted recently")} />
          `
        }
        <${More} pages=${pages} />
      </div>
      ${
        opened &&
        html`
          <${History}
            me=${me}
            project=${project}
            id=${opened}
            onRestored=${drop}
            onPurged=${drop}
            onClose=${() => setOpened(null)}
          />
        `
      }
    <//>
  `;
}
