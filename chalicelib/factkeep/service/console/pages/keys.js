// Access keys: the list, a new one, and revoking.
import { dismissLate, reportUnfinished } from "../lib/action.js";
import { admin, listAgents, listKeys, signOut } from "../lib/api.js";
import { dateTime, t } from "../lib/i18n.js";
import { orNull } from "../lib/lookups.js";
import { setParams, useLeaveWarning } from "../lib/route.js";
import { html, useForm, useLayoutEffect, useLoad, useRef, useState } from "../lib/view.js";
import { Button, Code, Field, trimId } from "../ui/controls.js";
import { Card, Failure, Loaded, Notice, Page, Table, When } from "../ui/layout.js";
import { ActionDialog, confirm, Dialog, toast } from "../ui/overlays.js";
import { AdminOnly, mayChange, roleName } from "../ui/roles.js";
import { Connect } from "./connect.js";

const DAY_MS = 86_400_000;
const LIFETIMES = [1, 7, 30, 90, 365];

const actsAs = (key) => (key.role === "agent" ? t("Agent {name}", { name: key.agent }) : roleName(key));

export const isExpired = ({ expires_at }) => Boolean(expires_at) && new Date(expires_at) <= Date.now();

const Expiry = ({ of: key }) =>
  key.expires_at &&
  html`
    <div class=${isExpired(key) ? "hint bad-text" : "hint"}>
      ${isExpired(key) ? t("Expired") : t("Expires {date}", { date: dateTime(key.expires_at) })}
    </div>
  `;

const PinnedUser = ({ of: { user } }) =>
  user &&
  html`
    <div class="hint">${t("Only for the user {user}", { user })}</div>
  `;

/** What may keep a key from working for everyone. */
export const KeyLimits = ({ of: key }) => html`
  <${PinnedUser} of=${key} />
  <${Expiry} of=${key} />
`;

export function KeysPage({ me, project, projects, params }) {
  const keys = useLoad((signal) => listKeys(me.project, signal), []);
  const [creating, setCreating] = useState(false);
  // A late reply may bring a key while another is on show.
  const [[issued], setIssued] = useState([]);
  const onScreen = useRef(true);
  useLayoutEffect(() => () => (onScreen.current = false), []);
  const owners = keys.data?.filter((key) => key.role === "admin" && !key.project && !isExpired(key));

  const revoke = (key) =>
    confirm({
      title: t("Revoke the key “{name}”?", { name: key.name || key.id }),
      text: [
        [actsAs(key), key.project, key.user && t("Only for the user {user}", { user: key.user })]
          .filter(Boolean)
          .join(" · "),
        key.id === me.id
          ? t("You are signed in with this key, and will be signed out.")
          : t("Whatever uses it loses access within 5 seconds."),
      ],
      final: true,
      action: t("Revoke"),
      async run(request) {
        const revoked = await orNull(admin("DELETE", `keys/${encodeURIComponent(key.id)}`, { request })).finally(
          () => key.id === me.id || keys.reload(),
        );
        toast(revoked || request.retry ? t("Key revoked") : t("This key had been revoked already."));
      },
      then: () => key.id === me.id && signOut(),
    });
  const row = (key) => html`
    <tr key=${key.id}>
      <td>
        <div class="row">
          <bdi class="key">${key.name || t("Unnamed")}</bdi>
          ${
            key.id === me.id &&
            html`
              <span class="tag">${t("Your key")}</span>
            `
          }
        </div>
        <div class="note mono">${key.id}</div>
      </td>
      <td>
        ${actsAs(key)}
        <${PinnedUser} of=${key} />
      </td>
      <td>
        ${
          key.project ??
          html`
            <span class="muted">${t("All projects")}</span>
          `
        }
      </td>
      <td>
        <${When} at=${key.created_at} />
        <${Expiry} of=${key} />
      </td>
      <td data-label=${t("Last used")}>
        ${
          key.last_used_at
            ? html`
                <${When} at=${key.last_used_at} />
              `
            : html`
                <span class="muted">${t("Not yet")}</span>
              `
        }
      </td>
      <td class="actions">
        ${
          !mayChange(me)
            ? null
            : owners.length === 1 && owners[0] === key
              ? html`
                  <span class="note">${t("The last admin key cannot be revoked")}</span>
                `
              : html`
                  <${Button}
                    kind="small destructive"
                    aria-label=${`${t("Revoke")}: ${key.name || key.id}`}
                    onClick=${() => revoke(key)}
                  >
                    ${t("Revoke")}
                  <//>
                `
        }
      </td>
    </tr>
  `;
  const closeForm = () => (setCreating(false), setParams({ agent: "" }, { replace: true }));

  return html`
    <${Page}
      section=${t("Administration")}
      title=${t("Access keys")}
      actions=${html`
        <${AdminOnly}><${Button} kind="primary" icon="plus" onClick=${() => setCreating(true)}>${t("New key")}<//><//>
      `}
    >
      <div class="card flush">
        <${Loaded} from=${keys}>
          ${(list) => html`
            <${Table}
              kind="keys"
              label=${t("Access keys")}
              columns=${[t("Name"), t("Acts as"), t("Project"), t("Created"), t("Last used"), t("Actions")]}
            >
              ${list.toSorted((a, b) => b.created_at.localeCompare(a.created_at)).map(row)}
            <//>
          `}
        <//>
      </div>
      ${
        project &&
        html`
          <${ConnectAnyAgent} project=${project} />
        `
      }
      ${
        (creating || params.agent) &&
        mayChange(me) &&
        html`
          <${NewKey}
            me=${me}
            projects=${projects}
            start=${{ project, agent: params.agent }}
            onClose=${closeForm}
            onIssued=${(key) => (setIssued((old) => [...old, key]), keys.reload(), onScreen.current)}
            onUnknown=${keys.reload}
          />
        `
      }
      ${
        issued &&
        html`
          <${IssuedKey} key=${issued.id} issued=${issued} onClose=${() => setIssued((old) => old.slice(1))} />
        `
      }
    <//>
  `;
}

const reportUnseen = () =>
  reportUnfinished(
    t("There may be a new key that nobody has saved."),
    t("Look for it in “Access keys”, and revoke it."),
  );

/** `onIssued` returns whether it could show the key. */
function NewKey({ me, projects, start, onIssued, onUnknown, onClose }) {
  const ids = projects.filter(({ deleting }) => !deleting).map(({ id }) => id);
  const { values, bind } = useForm({
    kind: ids.length ? "agent" : "organization",
    project: start.project ?? ids[0],
    agent: start.agent,
  });
  const { kind, project } = values;
  const agents = useLoad(async (signal) => (project ? listAgents(project, signal) : []), [project]);
  const agentIds = agents.data?.map(({ id }) => id) ?? [];
  const agent = agentIds.includes(values.agent) ? values.agent : agentIds[0];
  const settings = agents.data?.find(({ id }) => id === agent);
  const outOfReach = me.project && settings?.scopes.organization === "write";
  const kinds = [
    ...(ids.length
      ? [
          ["agent", t("Agent")],
          ["project", t("Project admin")],
          ["projectViewer", t("Project viewer")],
        ]
      : []),
    ...(me.project
      ? []
      : [
          ["organization", t("Organization admin")],
          ["organizationViewer", t("Organization viewer")],
        ]),
  ];
  const about = {
    agent: t("Uses the memory tools as one agent."),
    project: t("Sees and changes everything in one project."),
    organization: t("Sees and changes everything, in every project."),
    projectViewer: t("Sees and exports everything in one project, and changes nothing."),
    organizationViewer: t("Sees and exports everything, in every project, and changes nothing."),
  };
  // The request that has had no answer. Sent again exactly, it gets the same key and makes no other.
  const [unanswered, setUnanswered] = useState(null);
  const own = useRef({}).current;
  useLayoutEffect(() => () => own.unseen && (own.notice = reportUnseen()), []);
  async function create(request) {
    const reach = {
      agent: { role: "agent", project, agent, user: trimId(values.user) || undefined },
      project: { role: "admin", project },
      organization: { role: "admin" },
      projectViewer: { role: "viewer", project },
      organizationViewer: { role: "viewer" },
    };
    const expires_at = values.days ? new Date(Date.now() + values.days * DAY_MS).toISOString() : undefined;
    const body = unanswered ?? { ...reach[kind], name: values.name?.trim() || undefined, expires_at };
    const settled = () => ((own.unseen = false), dismissLate(own.notice));
    const keepForRetry = () => (setUnanswered(body), onUnknown());
    own.unseen = true;
    request.cancelled.addEventListener("abort", keepForRetry);
    try {
      const key = await admin("POST", "keys", { body, request });
      // Two tries may both be answered.
      own.shown ||= onIssued({ ...key, settings });
      if (own.shown) settled();
    } catch (error) {
      if (error.outcomeUnknown) keepForRetry();
      else if (!request.retry || error.code === "key_revoked") (settled(), setUnanswered(null));
      throw error;
    }
  }
  const asOptions = (list) => list.map((id) => [id, id]);
  return html`
    <${ActionDialog}
      title=${t("New key")}
      action=${t("Create")}
      ready=${Boolean(unanswered) || kind !== "agent" || (Boolean(agent) && !outOfReach)}
      run=${create}
      onClose=${onClose}
    >
      ${
        unanswered &&
        html`
          <${Notice} kind="warn">
            ${t("The key may have been created. Press “Create” again to see it: no second key will be made.")}
          <//>
        `
      }
      <fieldset class="stack" disabled=${Boolean(unanswered)}>
        <${Field}
          label=${t("Name")}
          hint=${t("Shown in this list and in the history of what the key changes.")}
          maxlength="200"
          autofocus
          ...${bind("name")}
        />
        <${Field} label=${t("Acts as")} options=${kinds} hint=${about[kind]} ...${bind("kind")} />
        ${
          !kind.startsWith("organization") &&
          html`
            <${Field} label=${t("Project")} options=${asOptions(ids)} ...${bind("project")} />
          `
        }
        ${
          kind === "agent" &&
          html`
            <${Field}
              label=${t("Agent")}
              options=${asOptions(agentIds)}
              hint=${outOfReach ? t("This agent can change organization records, so only an organization admin can give it a key.") : agents.data?.length === 0 && t("No agents yet")}
              ...${bind("agent")}
              value=${agent}
            />
            <${Field}
              label=${t("User ID")}
              hint=${t("Optional. The key will then work for this user only.")}
              ...${bind("user")}
            />
          `
        }
        <${Field}
          label=${t("Works for")}
          options=${[["", t("Until it is revoked")], ...LIFETIMES.map((n) => [n, t("{n} day|{n} days", { n })])]}
          ...${bind("days")}
        />
      </fieldset>
      <${Failure} error=${agents.error} retry=${agents.reload} />
    <//>
  `;
}

/** Only its own button closes it, and the focus starts on the key, so no stray press can lose it. */
function IssuedKey({ issued, onClose }) {
  useLeaveWarning(true);
  const saved = useRef(false);
  useLayoutEffect(() => () => saved.current || reportUnseen(), []);
  return html`
    <${Dialog}
      title=${t("Your new key")}
      footer=${html`
        <${Button} kind="primary" onClick=${() => ((saved.current = true), onClose())}>${t("I have saved it")}<//>
      `}
    >
      <${Notice} kind="warn">${t("Copy it now. It will not be shown again.")}<//>
      <${Code} label=${t("Key")} text=${issued.key} />
      ${
        issued.role === "agent" &&
        html`
          <h3>${t("Connect a client")}</h3>
          <${Connect} agent=${issued.settings} secret=${issued.key} pinned=${issued.user} />
        `
      }
    <//>
  `;
}

/** The configuration for any agent of the current project, with a placeholder for its key. */
function ConnectAnyAgent({ project }) {
  const agents = useLoad((signal) => listAgents(project, signal), [project]);
  const [chosen, setChosen] = useState();
  if (!agents.data?.length) return null;
  const agent =
    agents.data.find(({ id }) => id === chosen) ?? agents.data.find((one) => one.memory_enabled) ?? agents.data[0];
  return html`
    <${Card}
      title=${t("Connect a client")}
      lead=${t("Put an agent's key in place of AGENT_KEY. A new key comes with this filled in.")}
    >
      <${Field}
        label=${t("Agent")}
        options=${agents.data.map(({ id }) => [id, id])}
        value=${agent.id}
        onValue=${setChosen}
      />
      <${Connect} agent=${agent} secret="AGENT_KEY" />
    <//>
  `;
}
