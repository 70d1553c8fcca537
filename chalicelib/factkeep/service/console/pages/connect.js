// What to paste into a client, so that it saves and reads as one agent.
import { session } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { html, useForm } from "../lib/view.js";
import { Choice, Code, Field, trimId } from "../ui/controls.js";
import { scopesOn, Unreachable } from "../ui/reach.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const mcpServer = (factkeep) => JSON.stringify({ mcpServers: { factkeep } }, null, 2);

function curl(address, headers, tool, body) {
  const lines = Object.entries({ ...headers, "Content-Type": "application/json" }).map(
    ([name, value]) => `-H ${quoted(`${name}: ${value}`)}`,
  );
  return [`curl ${quoted(`${address}v1/tools/${tool}`)}`, ...lines, `-d ${quoted(JSON.stringify(body))}`].join(
    " \\\n  ",
  );
}

function snippets(agent, secret, user, thread) {
  const { address } = session.get();
  const headers = {
    Authorization: `Bearer ${secret}`,
    ...(user && { "X-User-Id": encodeURIComponent(user) }),
    ...(thread && { "X-Thread-Id": encodeURIComponent(thread) }),
  };
  // The trial save stays out of the shared scopes, where every user's agent would read it.
  const scope = ["user", "thread"].find((name) => agent.scopes[name] === "write");
  const calls = [
    ...(scope ? [["save_memory", { scope, key: "first_fact", value: "It works" }]] : []),
    ["list_memories", {}],
  ];
  return {
    http: mcpServer({ type: "http", url: `${address}mcp`, headers }),
    stdio: mcpServer({
      command: "factkeep",
      args: ["mcp"],
      env: {
        FACTKEEP_URL: address.slice(0, -1),
        FACTKEEP_KEY: secret,
        FACTKEEP_USER: user || undefined,
        FACTKEEP_THREAD: thread || undefined,
      },
    }),
    curl: calls.map((call) => curl(address, headers, ...call)).join("\n\n"),
  };
}

/** It asks for the ids that the agent's scopes need. A key that is `pinned` to a user needs no user id. */
export function Connect({ agent, secret, pinned }) {
  const { values, bind } = useForm({ client: "http", user: "test-user", thread: "test-thread" });
  const asksUser = !pinned && Boolean(agent.scopes.user || agent.scopes.thread);
  const user = asksUser ? trimId(values.user) : "";
  const thread = agent.scopes.thread ? trimId(values.thread) : "";
  const clients = [
    ["http", t("MCP over HTTP")],
    ["stdio", t("MCP over stdio")],
    ["curl", "curl"],
  ];
  return html`
    ${
      (asksUser || agent.scopes.thread) &&
      html`
        <div class="columns">
          ${
            asksUser &&
            html`
              <${Field} label=${t("User ID")} hint=${t("Each person needs an ID of their own.")} ...${bind("user")} />
            `
          }
          ${
            agent.scopes.thread &&
            html`
              <${Field}
                label=${t("Thread ID")}
                hint=${t("Each conversation needs an ID of its own.")}
                ...${bind("thread")}
              />
            `
          }
        </div>
      `
    }
    <${Unreachable} agent=${agent} user=${pinned || user} thread=${thread} />
    ${
      scopesOn(agent).length > 0 &&
      html`
        <${Choice} label=${t("Client")} options=${clients} ...${bind("client")} />
        <${Code} label=${t("Client configuration")} text=${snippets(agent, secret, user, thread)[values.client]} />
      `
    }
  `;
}
