// Memory through one agent's eyes. Everything here comes from the routes that the agent itself calls.
import { asAgent, listAgents } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { link, setParams } from "../lib/route.js";
import { html, submit, useForm, useLayoutEffect, useLoad, useState } from "../lib/view.js";
import { Button, Code, Field, LinkButton, trimId } from "../ui/controls.js";
import { Card, Empty, Loaded, Notice, Page } from "../ui/layout.js";
import { Unreachable } from "../ui/reach.js";
import { Facts } from "./agent-facts.js";
import { Tools } from "./agent-tools.js";
import { AccessTags } from "./agents.js";

export function AgentViewPage({ project, params }) {
  const agents = useLoad((signal) => listAgents(project, signal), [project]);
  return html`
    <${Page}
      section=${t("Text agents")}
      title=${t("What the agent sees")}
      lead=${t("Pick an agent, a user and a thread to see memory exactly as the agent does.")}
    >
      <${Loaded} from=${agents}>
        ${(list) => html`
          <${View} project=${project} agents=${list} params=${params} reloadAgents=${agents.reload} />
        `}
      <//>
    <//>
  `;
}

function View({ project, agents, params, reloadAgents }) {
  const { user = "", thread = "", query = "" } = params;
  const agent = params.agent
    ? agents.find(({ id }) => id === params.agent)
    : (agents.find((one) => one.memory_enabled) ?? agents[0]);
  const who = { project, agent: agent?.id, user, thread };
  const { values, set, bind } = useForm({ user, thread, query });
  useLayoutEffect(() => set({ user, thread, query }), [user, thread, query]);
  // Counts what may have changed memory, so that the facts and the context are read again.
  const [round, setRound] = useState(0);
  const refresh = () => setRound((n) => n + 1);
  function apply(changes) {
    const ids = { user: trimId(values.user, user), thread: trimId(values.thread, thread) };
    set(ids);
    setParams({ ...ids, query: values.query.trim(), agent: agent.id, ...changes });
    refresh();
    reloadAgents();
  }
  // Nothing below the form may be read as, or act on, a user other than the one in it.
  const unapplied = values.user !== user || values.thread !== thread;

  if (!agent) {
    return html`
      <div class="card">
        <${Empty} icon="agent" title=${agents.length ? t("There is no such agent.") : t("No agents yet")}>
          <${LinkButton} kind="primary" href=${link("agents")}>${t("Go to agents")}<//>
        <//>
      </div>
    `;
  }
  const off = html`
    <div class="card">
      <${Empty}
        icon="agent"
        title=${t("Memory is off")}
        text=${t("This agent gets no memory tools, instructions or facts.")}
      >
        <${LinkButton} kind="primary" href=${link("agent", { id: agent.id })}>${t("Open the agent")}<//>
      <//>
    </div>
  `;
  return html`
    <form class="card stack" onSubmit=${submit(() => apply())}>
      <div class="columns">
        <${Field}
          label=${t("Agent")}
          options=${agents.map(({ id }) => [id, id])}
          value=${agent.id}
          onValue=${(id) => apply({ agent: id })}
        />
        <${Field} label=${t("User ID")} ...${bind("user")} />
        <${Field} label=${t("Thread ID")} ...${bind("thread")} />
      </div>
      <div class="inline-form">
        <${Field}
          type="search"
          label=${t("Search by content")}
          placeholder=${t("A user's message, such as “where do I live?”")}
          ...${bind("query")}
        />
        <${Button} type="submit" kind="primary">${t("Show")}<//>
      </div>
      ${
        agent.memory_enabled &&
        html`
          <${AccessTags} agent=${agent} />
        `
      }
    </form>
    ${
      unapplied &&
      html`
        <${Notice} role="status">${t("Press Show to see memory for these IDs.")}<//>
      `
    }
    ${
      !unapplied &&
      (agent.memory_enabled
        ? html`
            <${Unreachable} agent=${agent} user=${user} thread=${thread} />
            <div class="halves" key=${JSON.stringify(who)}>
              <div class="stack">
                <${Facts} key=${JSON.stringify([query, round])} who=${who} query=${query} />
                <${Context} who=${who} query=${query} round=${round} />
              </div>
              <${Tools} who=${who} agent=${agent} onWrite=${refresh} />
            </div>
          `
        : off)
    }
  `;
}

function Context({ who, query, round }) {
  const load = async (signal) =>
    JSON.parse(await asAgent(who, "POST", "context", { body: { query: query || null }, signal }));
  const block = useLoad(load, [who, query, round]);
  return html`
    <${Card} title=${t("Context block")} lead=${t("What your application can put in the prompt before each turn.")}>
      <${Loaded} from=${block}>
        ${({ text }) =>
          text
            ? html`
                <${Code} label=${t("Context block")} text=${text} />
              `
            : html`
                <p class="muted">${t("(empty)")}</p>
              `}
      <//>
    <//>
  `;
}
