// Access keys, and what to paste into a client that uses one.
import { admin, listAgents, listKeys, session, signOut } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { setParams, useLeaveWarning } from "../lib/route.js";
import { html, useForm, useLoad, useState } from "../lib/view.js";
import { Button, Choice, Code, Field } from "../ui/controls.js";
import { Card, Failure, Loaded, Notice, Page, Table, When } from "../ui/layout.js";
import { ActionDialog, confirm, Dialog, toast } from "../ui/overlays.js";

const roleName = (key) =>
  key.role === "agent"
    ? t("Agent {name}", { name: key.agent })
    : key.project
      ? t("Project admin")
      : t("Organization admin");

export function KeysPage({ me, project, projects, params }) {
  const keys = useLoad((signal) => listKeys(me.project, signal), []);
  const [creating, setCreating] = useState(false);
  const [issued, setIssued] = useState(null);
  const owners = keys.data?.filter((key) => key.role === "admin" && !key.project);

  const revoke = (key) =>
    confirm({
      title: t("Revoke the key “{name}”?", { name: key.name || key.id }),
      text:
        key.id === me.id
          ? t("You are signed in with this key, and will be signed out.")
          : t("Whatever uses it loses access within 5 seconds."),
      final: true,
      action: t("Revoke"),
      async run() {
        await admin("DELETE", `keys/${encodeURIComponent(key.id)}`);
        if (key.id === me.id) return signOut();
        keys.reload();
        toast(t("Key revoked"));
      },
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
        ${roleName(key)}${
          key.user &&
          html`
            <div class="note">${t("Only for the user {user}", { user: key.user })}</div>
          `
        }
      </td>
      <td>
        ${
          key.project ??
          html`
            <span class="muted">${t("All projects")}</span>
          `
        }
      </td>
      <td><${When} at=${key.created_at} /></td>
      <td class="actions">
        ${
          owners.length === 1 && owners[0] === key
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
        <${Button} kind="primary" icon="plus" onClick=${() => setCreating(true)}>${t("New key")}<//>
      `}
    >
      <div class="card flush">
        <${Loaded} from=${keys}>
          ${(list) => html`
            <${Table}
              kind="keys"
              label=${t("Access keys")}
              columns=${[t("Name"), t("Acts as"), t("Project"), t("Created"), t("Actions")]}
            >
              ${list.toSorted((a, b) => b.created_at.localeCompare(a.created_at)).map(row)}
            <//>
          `}
        <//>
      </div>
      <${Card}
        title=${t("Connect a client")}
        lead=${t("Put an agent's key in place of AGENT_KEY. A new key comes with this filled in.")}
      >
        <${Connect} secret="AGENT_KEY" />
      <//>
      ${
        (creating || params.agent) &&
        html`
          <${NewKey}
            me=${me}
            projects=${projects}
            start=${{ project, agent: params.agent }}
            onClose=${closeForm}
            onIssued=${(key) => (closeForm(), setIssued(key), keys.reload())}
          />
        `
      }
      ${
        issued &&
        html`
          <${IssuedKey} issued=${issued} onClose=${() => setIssued(null)} />
        `
      }
    <//>
  `;
}

function NewKey({ me, projects, start, onIssued, onClose }) {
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
  const kinds = [
    ...(ids.length
      ? [
          ["agent", t("Agent")],
          ["project", t("Project admin")],
        ]
      : []),
    ...(me.project ? [] : [["organization", t("Organization admin")]]),
  ];
  const about = {
    agent: t("Uses the memory tools as one agent."),
    project: t("Sees and changes everything in one project."),
    organization: t("Sees and changes everything, in every project."),
  };
  async function create() {
    const reach = {
      agent: { role: "agent", project, agent, user: values.user || undefined },
      project: { role: "admin", project },
      organization: { role: "admin" },
    };
    onIssued(await admin("POST", "keys", { body: { ...reach[kind], name: values.name || undefined } }));
  }
  const asOptions = (list) => list.map((id) => [id, id]);
  return html`
    <${ActionDialog}
      title=${t("New key")}
      action=${t("Create")}
      ready=${kind !== "agent" || Boolean(agent)}
      run=${create}
      onClose=${onClose}
    >
      <${Field}
        label=${t("Name")}
        hint=${t("Shown in this list and in the history of what the key changes.")}
        maxlength="200"
        autofocus
        ...${bind("name")}
      />
      <${Field} label=${t("Acts as")} options=${kinds} hint=${about[kind]} ...${bind("kind")} />
      ${
        kind !== "organization" &&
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
            hint=${agents.data?.length === 0 && t("No agents yet")}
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
      <${Failure} error=${agents.error} retry=${agents.reload} />
    <//>
  `;
}

function IssuedKey({ issued, onClose }) {
  useLeaveWarning(true);
  return html`
    <${Dialog}
      title=${t("Your new key")}
      onClose=${onClose}
      footer=${html`
        <${Button} kind="primary" onClick=${onClose}>${t("I have saved it")}<//>
      `}
    >
      <${Notice} kind="warn">${t("Copy it now. It will not be shown again.")}<//>
      <${Code} label=${t("Key")} text=${issued.key} />
      ${
        issued.role === "agent" &&
        html`
          <h3>${t("Connect a client")}</h3>
          <${Connect} secret=${issued.key} pinned=${issued.user} />
        `
      }
    <//>
  `;
}

/** A client's configuration. A key pinned to a user needs no user id. */
function Connect({ secret, pinned }) {
  const { values, bind } = useForm({ client: "http", user: "" });
  const { address } = session.get();
  const user = pinned ? undefined : values.user || "USER_ID";
  const headers = { Authorization: `Bearer ${secret}`, ...(user && { "X-User-Id": encodeURIComponent(user) }) };
  const mcp = (factkeep) => JSON.stringify({ mcpServers: { factkeep } }, null, 2);
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const snippets = {
    http: mcp({ type: "http", url: `${address}mcp`, headers }),
    stdio: mcp({
      command: "factkeep",
      args: ["mcp"],
      env: { FACTKEEP_URL: address.slice(0, -1), FACTKEEP_KEY: secret, FACTKEEP_USER: user },
    }),
    curl: [
      `curl ${quoted(`${address}v1/tools/list_memories`)}`,
      ...Object.entries({ ...headers, "Content-Type": "application/json" }).map(
        ([name, value]) => `-H ${quoted(`${name}: ${value}`)}`,
      ),
      "-d '{}'",
    ].join(" \\\n  "),
  };
  const clients = [
    ["http", t("MCP over HTTP")],
    ["stdio", t("MCP over stdio")],
    ["curl", "curl"],
  ];
  return html`
    <div class="row spread">
      <${Choice} label=${t("Client")} options=${clients} ...${bind("client")} />
      ${
        !pinned &&
        html`
          <${Field} hideLabel label=${t("User ID")} placeholder=${t("User ID")} ...${bind("user")} />
        `
      }
    </div>
    <${Code} label=${t("Client configuration")} text=${snippets[values.client]} />
  `;
}
