// A project's agents, and the page where one's memory is set.
import { useAction } from "../lib/action.js";
import { admin, inProject, listAgents, listKeys } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { createNew } from "../lib/lookups.js";
import { go, link } from "../lib/route.js";
import { html, useLoad, useRef, useState } from "../lib/view.js";
import { Button, Check, Choice, Field, IdField, LinkButton, Section, trimId } from "../ui/controls.js";
import { isShared, mayWrite, scopeHint, scopeName, SCOPES, ScopeTag } from "../ui/facts.js";
import { ActionStatus } from "../ui/forms.js";
import { Icon } from "../ui/icons.js";
import { Card, Empty, Loaded, Page, Table, When } from "../ui/layout.js";
import { ActionDialog, confirm, toast } from "../ui/overlays.js";
import { ScopeAdvice } from "../ui/reach.js";
import { accessName, AdminOnly, mayChange } from "../ui/roles.js";
import { ConversationSettings } from "./conversations.js";
import { KeyLimits } from "./keys.js";

const HOUR = 3600;
const DAY = 24 * HOUR;

export const AccessTags = ({ agent }) => html`
  <div class="row">
    ${SCOPES.filter((scope) => agent.scopes[scope]).map(
      (scope) => html`
        <${ScopeTag} scope=${scope}>${` · ${accessName(agent.scopes[scope]).toLowerCase()}`}<//>
      `,
    )}
  </div>
`;

export function AgentsPage({ project }) {
  const agents = useLoad((signal) => listAgents(project, signal), [project]);
  // The ids as they were when the form opened: after a lost reply, the list may hold this very agent.
  const [taken, setTaken] = useState(null);
  const create = html`
    <${AdminOnly}>
      <${Button}
        kind="primary"
        icon="plus"
        disabled=${!agents.data}
        onClick=${() => setTaken(agents.data.map(({ id }) => id))}
      >
        ${t("New agent")}
      <//>
    <//>
  `;
  const row = (agent) => html`
    <tr key=${agent.id}>
      <td><a class="key" href=${link("agent", { id: agent.id })}>${agent.id}</a></td>
      <td>
        <span class=${agent.memory_enabled ? "state on" : "state"}>
          ${agent.memory_enabled ? t("Memory is on") : t("Memory is off")}
        </span>
      </td>
      <td>
        ${
          agent.memory_enabled &&
          html`
            <${AccessTags} agent=${agent} />
          `
        }
      </td>
      <td class="actions">
        <${AdminOnly}>
          <${LinkButton} kind="small" icon="pencil" href=${link("agent", { id: agent.id })}>${t("Edit")}<//>
        <//>
      </td>
    </tr>
  `;
  return html`
    <${Page} section=${t("Text agents")} title=${t("Agents")} actions=${create}>
      <div class="card flush">
        <${Loaded} from=${agents}>
          ${(list) =>
            list.length
              ? html`
                  <${Table}
                    kind="agents"
                    label=${t("Agents")}
                    columns=${[t("Agent"), t("Memory"), t("Scopes"), t("Actions")]}
                  >
                    ${list.map(row)}
                  <//>
                `
              : html`
                  <${Empty}
                    icon="agent"
                    title=${t("No agents yet")}
                    text=${t("Create one, then choose what it may remember.")}
                  />
                `}
        <//>
      </div>
      ${
        taken &&
        html`
          <${NewAgent} project=${project} taken=${taken} onTried=${agents.reload} onClose=${() => setTaken(null)} />
        `
      }
    <//>
  `;
}

function NewAgent({ project, taken, onTried, onClose }) {
  const [typed, setTyped] = useState("");
  const id = trimId(typed);
  return html`
    <${ActionDialog}
      title=${t("New agent")}
      action=${t("Create")}
      ready=${!taken.includes(id)}
      run=${(request) => createNew(inProject(project, "agents", id), request).finally(onTried)}
      then=${() => go("agent", { id })}
      onClose=${onClose}
    >
      <${IdField} taken=${taken} value=${typed} onValue=${setTyped} />
    <//>
  `;
}

export function AgentPage({ me, project, params: { id = "" } }) {
  const path = inProject(project, "agents", id || "~");
  const agent = useLoad((signal) => admin("GET", path, { signal }), [path]);
  const keys = useLoad((signal) => listKeys(project, signal), [project]);
  const remove = () =>
    confirm({
      title: t("Delete the agent “{id}”?", { id }),
      text: t("Its keys stop working. The records that it saved stay."),
      final: true,
      action: t("Delete"),
      async run(request) {
        const { deleted } = await admin("DELETE", path, { request });
        toast(deleted || request.retry ? t("Agent deleted") : t("This agent had been deleted already."));
      },
      then: () => go("agents"),
    });
  const look = html`
    <${LinkButton} icon="eye" href=${link("agent-view", { agent: id })}>${t("What the agent sees")}<//>
  `;
  return html`
    <${Page}
      section=${html`
        <a href=${link("agents")}>${t("Agents")}</a>
      `}
      title=${id || t("Agent")}
      actions=${agent.data && look}
    >
      <${Loaded} from=${agent}>
        ${(settings) => html`
          <div class="with-panel">
            <div class="stack">
              <${Card}
                title=${t("Access keys")}
                lead=${t("Your application calls the memory tools with one of these.")}
                actions=${html`
                  <${AdminOnly}>
                    <${LinkButton} kind="small" icon="plus" href=${link("keys", { agent: id })}>${t("Create a key")}<//>
                  <//>
                `}
              >
                <${Loaded} from=${keys}>
                  ${(all) => html`
                    <${AgentKeys} keys=${all.filter((key) => key.agent === id)} />
                  `}
                <//>
              <//>
              <${AdminOnly}>
                <${Card}
                  title=${t("Delete the agent")}
                  lead=${t("Its keys stop working. The records that it saved stay.")}
                  actions=${html`
                    <${Button} kind="small destructive" icon="trash" onClick=${remove}>${t("Delete")}<//>
                  `}
                />
              <//>
            </div>
            <section class="card" aria-label=${t("Agent settings")}>
              <${MemorySettings} key=${path} me=${me} path=${path} loaded=${settings} />
            </section>
          </div>
        `}
      <//>
    <//>
  `;
}

function AgentKeys({ keys }) {
  if (!keys.length)
    return html`
      <p class="muted">${t("This agent has no key yet.")}</p>
    `;
  return html`
    <ul class="list">
      ${keys.map(
        (key) => html`
          <li class="row spread">
            <div>
              <bdi class="key">${key.name || key.id}</bdi>
              <${KeyLimits} of=${key} />
            </div>
            <span class="hint"><${When} at=${key.created_at} /></span>
          </li>
        `,
      )}
    </ul>
  `;
}

/** Each change shows at once and is saved in its turn. A failure or Cancel drops those that still wait. */
function useAutosave(path, loaded) {
  const work = useAction(t("Settings of the agent “{id}”", { id: loaded.id }));
  const [stored, setStored] = useState(loaded);
  const [saved, setSaved] = useState(false);
  const [, redraw] = useState();
  const queue = useRef([]);
  function save(changes) {
    queue.current = changes;
    const show = (agent) => (queue.current === changes && setStored(agent), agent);
    async function saveEach(request) {
      for (; changes.length; changes.shift()) {
        // Read again first, or a page left open would give back a scope that someone has taken away.
        const now = show(await admin("GET", path, { request }));
        show(await admin("PUT", path, { body: changes[0](now), request }));
      }
    }
    work.run(saveEach, () => setSaved(true));
  }
  const change = (changesTo) => (work.busy ? redraw(queue.current.push(changesTo) && {}) : save([changesTo]));
  const waiting = work.busy ? queue.current : [];
  const agent = waiting.reduce((old, changesTo) => ({ ...old, ...changesTo(old) }), stored);
  const retry = work.error?.outcomeUnknown && (() => save([...queue.current]));
  return { agent, change, work, retry, saved: saved && !work.busy && !work.error };
}

function MemorySettings({ me, path, loaded }) {
  const { agent, change, work, retry, saved } = useAutosave(path, loaded);
  const saving = work.busy;
  const setScope = (scope, access) => change(({ scopes }) => ({ scopes: { ...scopes, [scope]: access || undefined } }));
  const limit = agent.writes_per_minute ?? 0;
  const limits = [...new Set([0, 10, 30, 60, 120, 600, limit])]
    .sort((a, b) => a - b)
    .map((n) => [n, n ? t("{n}", { n }) : t("No limit")]);
  const ttl = agent.thread_ttl_seconds ?? 0;
  const lifetimes = [...new Set([0, HOUR, DAY, 7 * DAY, 30 * DAY, 90 * DAY, ttl])].map((seconds) => [
    seconds,
    lifetime(seconds),
  ]);
  return html`
    <${Section} open title=${t("Long-term memory")}>
      <fieldset class="stack" disabled=${!mayChange(me)}>
        <${Check}
          role="switch"
          label=${t("Enable memory")}
          hint=${t("Gives the agent tools to save, find and forget facts.")}
          value=${agent.memory_enabled}
          onValue=${(memory_enabled) => change(() => ({ memory_enabled }))}
        />
        ${
          agent.memory_enabled &&
          html`
            <ul class="list" aria-label=${t("Scopes")}>
              ${SCOPES.map(
                (scope) => html`
                  <li class="scope-setting">
                    <${Check}
                      label=${scopeName(scope)}
                      hint=${scopeHint(scope)}
                      value=${agent.scopes[scope]}
                      onValue=${(on) => setScope(scope, on && (scope === "organization" ? "read" : "write"))}
                    />
                    ${
                      agent.scopes[scope] &&
                      html`
                        <${Choice}
                          label=${t("Access: {scope}", { scope: scopeName(scope) })}
                          value=${agent.scopes[scope]}
                          options=${[
                            ["read", accessName("read")],
                            ...(isShared(scope) ? [["propose", accessName("propose")]] : []),
                            ["write", accessName("write"), !mayWrite(me, scope)],
                          ]}
                          onValue=${(access) => setScope(scope, access)}
                        />
                      `
                    }
                    ${
                      scope === SCOPES.find((one) => isShared(one) && agent.scopes[one]) &&
                      html`
                        <p class="hint">
                          ${t("With “Write”, the agent's changes reach every user at once. With “Propose”, they wait for an admin.")}
                        </p>
                      `
                    }
                  </li>
                `,
              )}
            </ul>
            ${
              (!saving || Object.keys(agent.scopes).length > 0) &&
              html`
                <${ScopeAdvice} agent=${agent} />
              `
            }
            ${
              agent.scopes.thread &&
              html`
                <${Field}
                  label=${t("Keep new thread records")}
                  options=${lifetimes}
                  value=${ttl}
                  onValue=${(seconds) => change(() => ({ thread_ttl_seconds: Number(seconds) }))}
                />
              `
            }
            <${Field}
              label=${t("Writes a minute for each user")}
              hint=${t("Past it, the agent's saves and deletes for that user are refused until the minute ends.")}
              options=${limits}
              value=${limit}
              onValue=${(most) => change(() => ({ writes_per_minute: Number(most) }))}
            />
            <${ConversationSettings} agent=${agent} change=${change} />
            <${Check}
              role="switch"
              label=${t("Refuse secrets")}
              hint=${t("Passwords, keys and card numbers are refused in facts, and masked in messages.")}
              value=${agent.secrets === "refuse"}
              onValue=${(refuse) => change(() => ({ secrets: refuse ? "refuse" : "allow" }))}
            />
          `
        }
      </fieldset>
      <div class="stack tight save-status">
        <${ActionStatus} of=${work} retry=${retry} />
        <p class="hint" role="status">
          ${
            saved
              ? html`
                  <span class="good-text">
                    <${Icon} name="check" />
                    ${t("Saved")}
                  </span>
                `
              : saving
                ? t("Saving…")
                : mayChange(me)
                  ? t("Changes are saved as you make them.")
                  : t("Your key only lets you look.")
          }
        </p>
      </div>
    <//>
  `;
}

function lifetime(seconds) {
  if (!seconds) return t("Until deleted");
  if (seconds % DAY === 0) return t("{n} day|{n} days", { n: seconds / DAY });
  if (seconds % HOUR === 0) return t("{n} hour|{n} hours", { n: seconds / HOUR });
  return t("{n} second|{n} seconds", { n: seconds });
}
