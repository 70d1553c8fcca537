// The audit log: who did what, and when.
import { useAction } from "../lib/action.js";
import { admin, listAll } from "../lib/api.js";
import { saveFile } from "../lib/download.js";
import { dateTime, language, t } from "../lib/i18n.js";
import { usePages } from "../lib/paging.js";
import { link, setParams } from "../lib/route.js";
import { html, useLoad } from "../lib/view.js";
import { Button, Field } from "../ui/controls.js";
import { Owner, scopeName } from "../ui/facts.js";
import { ActionStatus } from "../ui/forms.js";
import { Empty, More, Page, Table } from "../ui/layout.js";
import { toast } from "../ui/overlays.js";
import { PeriodFields, periodQuery } from "../ui/period.js";
import { accessName } from "../ui/roles.js";

const actionNames = () => ({
  export: t("Exported data"),
  import: t("Imported a file"),
  read_user: t("Read a user's data"),
  erase: t("Erased a user"),
  delete_fact: t("Deleted a record"),
  delete_conversation: t("Deleted a conversation"),
  purge: t("Purged a record"),
  purge_history: t("Purged a record's history"),
  approve: t("Approved a proposal"),
  reject: t("Rejected a proposal"),
  change_agent: t("Set up an agent"),
  delete_agent: t("Deleted an agent"),
  issue_key: t("Issued a key"),
  revoke_key: t("Revoked a key"),
  create_project: t("Created a project"),
  delete_project: t("Deleted a project"),
});

const actorName = ({ key_id, name }) => name || key_id || t("The service's operator");

const setting = (name, on) => `${name}: ${on ? t("Yes") : t("No")}`;

/** One of an event's details in words. What has no words here is shown as the API names it. */
function describe([name, given]) {
  const words = {
    agent: () => t("Agent {name}", { name: given }),
    scope: () => scopeName(given),
    format: () => given.toUpperCase(),
    key_id: () => t("Key {id}", { id: given }),
    role: () => ({ admin: t("Admin"), viewer: t("Viewer") })[given],
    expires_at: () => t("Expires {date}", { date: dateTime(given) }),
    created: () => t("Created"),
    edited: () => t("With an edited value"),
    overwrite: () => given && t("Overwrite existing records"),
    memory_enabled: () => (given ? t("Memory is on") : t("Memory is off")),
    secrets: () => setting(t("Refuse secrets"), given === "refuse"),
    conversations: () => setting(t("Conversations"), given),
    conversation_days: () => `${t("Conversations")}: ${t("{n} day|{n} days", { n: given })}`,
    thread_ttl_seconds: () =>
      `${t("Keep new thread records")}: ${given ? t("{n} second|{n} seconds", { n: given }) : t("Until deleted")}`,
    writes_per_minute: () => `${t("Writes a minute for each user")}: ${given ?? t("No limit")}`,
    scopes: () =>
      Object.entries(given)
        .map(([scope, access]) => `${scopeName(scope)}: ${accessName(access).toLowerCase()}`)
        .join(", "),
  }[name];
  if (["fact", "proposal", "started"].includes(name)) return null;
  return words ? words() : `${name}: ${given}`;
}

const detailsText = ({ details }) => Object.entries(details).map(describe).filter(Boolean).join(" · ");

export function AuditPage({ me, projects, params }) {
  const { of = "", action = "", since = "", until = "" } = params;
  const query = { project: of, action, ...periodQuery(params) };
  const pages = usePages("audit", "events", query);
  const kept = useLoad((signal) => admin("GET", "audit", { query: { limit: 1 }, signal }), []).data?.kept_days;
  const download = useAction(t("Download the audit log"));
  const filtered = Boolean(of || action || since || until);
  const ids = [...new Set([...projects.map(({ id }) => id), of].filter(Boolean))];

  async function save(request) {
    const events = await listAll("audit", "events", { query, signal: request.cancelled });
    saveFile("factkeep-audit.csv", new Blob([asCsv(events)], { type: "text/csv" }));
    toast(t("Exported {n} row.|Exported {n} rows.", { n: events.length }));
  }

  return html`
    <${Page}
      section=${t("Oversight")}
      title=${t("Audit log")}
      lead=${t("Who did what, and when. It holds no record's key or value, and cannot be edited.")}
      actions=${html`
        <${Button} icon="download" busy=${download.busy} onClick=${() => download.run(save)}>${t("Download")}<//>
      `}
    >
      <${ActionStatus} of=${download} />
      <div class="card flush">
        <div class="filters labelled" role="search">
          ${
            !me.project &&
            html`
              <${Field}
                label=${t("Project")}
                options=${[["", t("All projects")], ...ids.map((id) => [id, id])]}
                value=${of}
                onValue=${(chosen) => setParams({ of: chosen })}
              />
            `
          }
          <${Field}
            label=${t("Action")}
            options=${[["", t("All actions")], ...Object.entries(actionNames())]}
            value=${action}
            onValue=${(chosen) => setParams({ action: chosen })}
          />
          <${PeriodFields} values=${params} onChange=${(change) => setParams(change, { replace: true })} />
          <${Button} kind="quiet" onClick=${() => setParams({ of: "", action: "", since: "", until: "" })}>
            ${t("Reset")}
          <//>
        </div>
        ${
          pages.items.length > 0 &&
          html`
            <${Table} kind="audit" label=${t("Audit log")} columns=${[t("When"), t("Who"), t("Action"), t("Project")]}>
              ${pages.items.map(
                (event) => html`
                  <${Row} key=${event.id} event=${event} />
                `,
              )}
            <//>
          `
        }
        ${
          pages.empty &&
          html`
            <${Empty} icon="list" title=${filtered ? t("Nothing found") : t("Nothing has happened yet")} />
          `
        }
        <${More} pages=${pages} working=${filtered ? t("Still searching…") : null} />
      </div>
      <p class="count">${kept && t("Events are kept for {n} day.|Events are kept for {n} days.", { n: kept })}</p>
    <//>
  `;
}

function Row({ event }) {
  const { at, actor, action, project, details } = event;
  const hasHistory = details.fact && ["approve", "delete_fact", "purge_history"].includes(action);
  return html`
    <tr>
      <td><time datetime=${at} title=${at}>${dateTime(at)}</time></td>
      <td><bdi title=${actor.key_id}>${actorName(actor)}</bdi></td>
      <td>
        <span class="key">${actionNames()[action] ?? action}</span>
        <${Owner} fact=${event} />
        <div class="hint">
          ${detailsText(event)}
          ${
            hasHistory &&
            html`
              ${" · "}
              <a href=${link("memory", { project, history: details.fact })}>${t("History")}</a>
            `
          }
        </div>
      </td>
      <td>${project ?? t("All projects")}</td>
    </tr>
  `;
}

function asCsv(events) {
  // The apostrophe keeps a spreadsheet from running a name as a formula.
  const cell = (text) => `"${(text ?? "").replace(/^\s*[=+\-@]|^[\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const rows = [
    ["at", "action", "key_id", "key_name", "project", "user", "details"],
    ...events.map(({ at, action, actor, project, user, details }) => [
      ...[at, action, actor.key_id, actor.name, project, user],
      JSON.stringify(details),
    ]),
  ];
  // Excel reads UTF-8 only after a BOM, and splits at the separator of the user's language.
  const separator = language.get() === "ru" ? ";" : ",";
  return `\ufeff${rows.map((row) => `${row.map(cell).join(separator)}\r\n`).join("")}`;
}
