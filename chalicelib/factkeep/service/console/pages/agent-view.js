// Memory through one agent's eyes. Everything here comes from the routes that the agent itself calls.
import { useAction } from "../lib/action.js";
import { asAgent, listAgents } from "../lib/api.js";
import { language, t } from "../lib/i18n.js";
import { indent, parseToolReply } from "../lib/json.js";
import { link, setParams } from "../lib/route.js";
import { html, submit, useForm, useLayoutEffect, useLoad, useState } from "../lib/view.js";
import { Button, Choice, Code, Field, LinkButton, Section } from "../ui/controls.js";
import { KeyAndNote, ScopeTag, ValuePreview } from "../ui/facts.js";
import { Card, Empty, Failure, Loaded, Notice, Page } from "../ui/layout.js";
import { confirm } from "../ui/overlays.js";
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
          <${View} project=${project} agents=${list} params=${params} />
        `}
      <//>
    <//>
  `;
}

function View({ project, agents, params }) {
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
  const apply = (changes) => (
    setParams({ ...values, query: values.query.trim(), agent: agent.id, ...changes }),
    refresh()
  );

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
      agent.memory_enabled
        ? html`
            <div class="halves">
              <div class="stack">
                <${Facts} key=${JSON.stringify([who, query, round])} who=${who} query=${query} />
                <${Context} who=${who} query=${query} round=${round} />
              </div>
              <${Tools} who=${who} onWrite=${refresh} />
            </div>
          `
        : off
    }
  `;
}

function Facts({ who, query }) {
  const list = async (cursor, signal) =>
    parseToolReply(
      await asAgent(who, "POST", "tools/list_memories", { body: { query: query || null, cursor }, signal }),
    );
  const first = useLoad((signal) => list(null, signal), []);
  const [later, setLater] = useState([]);
  const work = useAction();
  function show(reply) {
    const facts = [reply, ...later].flatMap((page) => page.facts);
    const cursor = (later.at(-1) ?? reply).next_cursor;
    const more = () => work.run(async () => setLater([...later, await list(cursor)]));
    return html`
      ${
        reply.search === "keywords" &&
        html`
          <${Notice}>${t("Search by meaning is not available now, so this matched words only.")}<//>
        `
      }
      ${
        reply.search !== "keywords" &&
        reply.pending > 0 &&
        html`
          <${Notice}>${t("Not yet searchable by meaning: {n}. These are matched by words.", { n: reply.pending })}<//>
        `
      }
      ${
        reply.note &&
        html`
          <p class="hint" lang="en">${reply.note}</p>
        `
      }
      ${
        facts.length > 0 &&
        html`
          <ul class="list scrolls" tabindex="0" aria-label=${t("Facts")}>
            ${facts.map(
              (fact) => html`
                <li class="seen">
                  <div>
                    <${KeyAndNote} fact=${fact} />
                    <${ValuePreview} fact=${fact} />
                  </div>
                  <${ScopeTag} scope=${fact.scope} />
                </li>
              `,
            )}
          </ul>
        `
      }
      ${
        !facts.length &&
        !cursor &&
        html`
          <p class="muted">${query ? t("Nothing found") : t("The agent sees no facts here.")}</p>
        `
      }
      <${Failure} error=${work.error} />
      ${
        cursor &&
        html`
          <${Button} busy=${work.busy} onClick=${more}>${t("Show more")}<//>
        `
      }
    `;
  }
  const lead = query ? t("The most relevant first.") : !who.user && t("With no user ID, no user's facts are shown.");
  return html`
    <${Card} title=${t("Facts")} lead=${lead}><${Loaded} from=${first}>${show}<//><//>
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

function Tools({ who, onWrite }) {
  const query = { format: "anthropic", language: language.get() };
  const offer = useLoad(
    async (signal) => JSON.parse(await asAgent(who, "GET", "tools", { query, signal })),
    [who, query],
  );
  return html`
    <div class="stack">
      <${Card}
        title=${t("Tools")}
        lead=${t("Try a call as this agent. It is real: saving and deleting change its memory.")}
      >
        <${Loaded} from=${offer}>
          ${({ tools }) =>
            tools.length
              ? html`
                  <${TryTool} who=${who} tools=${tools} onWrite=${onWrite} />
                `
              : html`
                  <p class="muted">${t("The agent gets no tools here.")}</p>
                `}
        <//>
      <//>
      ${
        offer.data?.instructions &&
        html`
          <${Card} title=${t("Instructions")} lead=${t("What the agent is told about its memory.")}>
            <${Code} label=${t("Instructions")} text=${offer.data.instructions} />
          <//>
        `
      }
    </div>
  `;
}

function TryTool({ who, tools, onWrite }) {
  const [name, setName] = useState("retrieve_memory");
  const tool = tools.find((one) => one.name === name) ?? tools[0];
  return html`
    <${Choice}
      label=${t("Tool")}
      options=${tools.map((one) => [one.name, one.name])}
      value=${tool.name}
      onValue=${setName}
    />
    <${Call} key=${tool.name} who=${who} tool=${tool} onWrite=${onWrite} />
  `;
}

/** A form made from the tool's own schema. An empty field is an argument left out. */
function Call({ who, tool, onWrite }) {
  const { properties, required = [] } = tool.input_schema;
  const { values, bind } = useForm({});
  const [reply, setReply] = useState(null);
  const work = useAction();

  async function call() {
    setReply(null);
    const body = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
    setReply(indent(await asAgent(who, "POST", `tools/${tool.name}`, { body })));
    if (tool.name === "save_memory" || tool.name === "delete_memory") onWrite();
  }
  function start() {
    if (tool.name !== "delete_memory") return work.run(call);
    confirm({
      title: t("Delete “{key}”?", { key: values.key }),
      final: t("A user or thread record is forgotten with its history. This cannot be undone."),
      action: t("Delete"),
      run: () => work.run(call),
    });
  }
  function field(name) {
    const { enum: allowed, description } = properties[name];
    const options = allowed && [["", ""], ...allowed.map((option) => [option, option])];
    return html`
      <${Field}
        key=${name}
        kind="argument"
        label=${name}
        title=${description}
        options=${options}
        required=${required.includes(name)}
        ...${bind(name)}
      />
    `;
  }
  return html`
    <form class="stack" onSubmit=${submit(start)}>
      <p class="muted">${tool.description}</p>
      <div class="columns">${Object.keys(properties).map(field)}</div>
      <div><${Button} type="submit" busy=${work.busy}>${t("Call the tool")}<//></div>
      <${Failure} error=${work.error} />
      <div role="status">
        ${
          reply &&
          html`
            <${Code} label=${t("Reply")} text=${reply} />
          `
        }
      </div>
      <${Section} title=${t("Schema")}><${Code} label=${t("Schema")} text=${JSON.stringify(tool, null, 2)} /><//>
    </form>
  `;
}
