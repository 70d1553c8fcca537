// A fact's revisions, and the shared facts that were deleted. Both can be restored.
import { useAction } from "../lib/action.js";
import { admin, inProject } from "../lib/api.js";
import { dateTime, t } from "../lib/i18n.js";
import { usePages } from "../lib/paging.js";
import { link } from "../lib/route.js";
import { html, useState } from "../lib/view.js";
import { Button, IconButton } from "../ui/controls.js";
import {
  authorName,
  compare,
  KeyAndNote,
  LastChange,
  LongText,
  mayWrite,
  Owner,
  ScopeTag,
  ValuePreview,
  valueText,
} from "../ui/facts.js";
import { Empty, Failure, focusHeading, More, Page, Table } from "../ui/layout.js";
import { Dialog, toast } from "../ui/overlays.js";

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

/** Refused if the fact is no longer at `latest`, so that a change nobody saw is not replaced. */
async function restore(project, { id, version }, latest) {
  const body = { version, expected_version: latest.version };
  const fact = await admin("POST", inProject(project, "facts", id, "restore"), { body });
  toast(t("Restored “{key}”", { key: fact.key }));
  return fact;
}

export function History({ me, project, id, onRestored, onClose }) {
  const pages = usePages(inProject(project, "facts", id, "history"), "revisions");
  const work = useAction();
  const [latest] = pages.items;
  const bringBack = (revision) => work.run(() => restore(project, revision, latest).then(onRestored).then(onClose));
  return html`
    <${Dialog}
      kind="drawer"
      title=${t("History")}
      onClose=${onClose}
      footer=${
        work.error &&
        html`
          <${Failure} error=${work.error} retry=${() => (work.clear(), pages.reload())} />
        `
      }
    >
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
  `;
}

function Changes({ before, after }) {
  const parts = before && !isGone(before) ? compare(before, after).filter(({ was, now }) => was !== now) : [];
  if (!parts.length)
    return html`
      <${LongText} text=${valueText(after)} />
    `;
  return parts.map(({ name, label, was, now }) =>
    name !== "value" && name !== "description"
      ? html`
          <p>
            <span class="hint">${`${label}: `}</span>
            <del>${was}</del>
            ${" → "}
            <ins>${now}</ins>
          </p>
        `
      : html`
          <div>
            <div class="hint">${label}</div>
            ${
              was &&
              html`
                <${Side} tag="del" label=${t("Before")} text=${was} other=${now} />
              `
            }
            <${Side} tag="ins" label=${t("After")} text=${now} other=${was} />
          </div>
        `,
  );
}

/** In a long text, the change may be far from the start. */
function scrollToChange(mark) {
  if (mark) requestAnimationFrame(() => mark.offsetTop > 100 && mark.parentElement.scrollTo(0, mark.offsetTop - 48));
}

/** One side of a change. The words between those that both sides start and end with are marked. */
function Side({ tag, label, text, other }) {
  const [words, others] = [text, other].map((side) => side.split(/([\s,]+)/));
  const shortest = Math.min(words.length, others.length);
  let [head, tail] = [0, 0];
  while (head < shortest && words[head] === others[head]) head++;
  while (head + tail < shortest && words.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const part = (from, to) => words.slice(from, to).join("");
  const end = words.length - tail;
  return html`
    <${LongText} kind=${tag} text=${text}>
      <span class="visually-hidden">${`${label}: `}</span>
      ${part(0, head)}
      <${tag} ref=${scrollToChange}>${part(head, end)}<//>
      ${part(end)}
    <//>
  `;
}

export function DeletedPage({ me, project }) {
  const pages = usePages(inProject(project, "deleted"), "facts");
  const [opened, setOpened] = useState(null);
  const work = useAction();
  const drop = (fact) => pages.edit((items) => items.filter(({ id }) => id !== fact.id));
  const bringBack = (fact) => work.run(() => restore(project, fact, fact).then(drop).then(focusHeading));
  return html`
    <${Page}
      section=${html`
        <a href=${link("memory")}>${t("Memory")}</a>
      `}
      title=${t("Recently deleted")}
      lead=${t("Project and organization records stay here for 30 days. User and thread records are forgotten at once.")}
    >
      <${Failure} error=${work.error} retry=${() => (work.clear(), pages.reload())} />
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
                  <tr key=${fact.id}>
                    <td><${ScopeTag} scope=${fact.scope} /></td>
                    <td><${KeyAndNote} fact=${fact} /></td>
                    <td><${ValuePreview} fact=${fact} /></td>
                    <td><${LastChange} fact=${fact} /></td>
                    <td class="actions">
                      <${IconButton}
                        icon="history"
                        label=${t("History")}
                        about=${fact.key}
                        onClick=${() => setOpened(fact.id)}
                      />
                      ${
                        mayWrite(me, fact.scope) &&
                        html`
                          <${Button}
                            kind="small"
                            aria-label=${`${t("Restore")}: ${fact.key}`}
                            onClick=${() => bringBack(fact)}
                          >
                            ${t("Restore")}
                          <//>
                        `
                      }
                    </td>
                  </tr>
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
          <${History} me=${me} project=${project} id=${opened} onRestored=${drop} onClose=${() => setOpened(null)} />
        `
      }
    <//>
  `;
}
