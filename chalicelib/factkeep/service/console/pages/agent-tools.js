// An agent's tools and instructions, and a form to call each tool as that agent.
import { useAction } from "../lib/action.js";
import { ApiError, asAgent } from "../lib/api.js";
import { language, t } from "../lib/i18n.js";
import { indent } from "../lib/json.js";
import { factByKey } from "../lib/lookups.js";
import { html, useForm, useLoad, useState } from "../lib/view.js";
import { Button, Choice, Code, Field, Section } from "../ui/controls.js";
import { FactSummary, isShared, Owner, ScopeTag } from "../ui/facts.js";
import { ActionStatus, Form } from "../ui/forms.js";
import { Card, Loaded } from "../ui/layout.js";
import { confirm } from "../ui/overlays.js";
import { defaultScope } from "../ui/reach.js";
import { useMayChange } from "../ui/roles.js";

export function Tools({ who, agent, onWrite }) {
  const query = { format: "anthropic", language: language.get() };
  const writes = useMayChange();
  const offer = useLoad(
    async (signal) => JSON.parse(await asAgent(who, "GET", "tools", { query, signal })),
    [who, query],
  );
  return html`
    <div class="stack">
      <${Card}
        title=${t("Tools")}
        lead=${writes ? t("Try a call as this agent. It is real: saving and deleting change its memory.") : t("Try a call as this agent. Your key only lets you read.")}
      >
        <${Loaded} from=${offer}>
          ${({ tools }) =>
            tools.length
              ? html`
                  <${TryTool}
                    who=${who}
                    agent=${agent}
                    tools=${tools.filter((tool) => writes || !isWriting(tool))}
                    onWrite=${onWrite}
                  />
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

const isWriting = ({ name }) => name === "save_memory" || name === "delete_memory";

function TryTool({ who, agent, tools, onWrite }) {
  const [name, setName] = useState("retrieve_memory");
  const tool = tools.find((one) => one.name === name) ?? tools[0];
  return html`
    <${Choice}
      label=${t("Tool")}
      options=${tools.map((one) => [one.name, one.name])}
      value=${tool.name}
      onValue=${setName}
    />
    <${Call} key=${tool.name} who=${who} agent=${agent} tool=${tool} onWrite=${onWrite} />
  `;
}

const isFlag = ({ type }) => [type].flat().includes("boolean");

/** What a confirmation says before `delete_memory`. `fact` is what it would delete, if that is a fact. */
function deletionQuestion(who, body, fact) {
  if (body.everything) {
    return {
      title: t("Forget everything about “{user}”?", { user: who.user }),
      text: t("Their user records, all of their threads and their messages are forgotten. Locked records stay."),
      final: true,
      typed: who.user,
    };
  }
  if (!fact) {
    return {
      title: t("Forget this message?"),
      details: html`
        <div class="row">
          <${ScopeTag} scope="user" />
          <${Owner} fact=${{ user: who.user }} />
        </div>
      `,
      final: true,
    };
  }
  return {
    title: t("Delete “{key}”?", { key: fact.key }),
    details: html`
      <${FactSummary} fact=${fact} />
    `,
    final: !isShared(fact.scope) && t("The record is forgotten with its history. This cannot be undone."),
  };
}

/** A form made from the tool's own schema. An empty field is an argument left out. */
function Call({ who, agent, tool, onWrite }) {
  const { properties, required = [] } = tool.input_schema;
  const { values, bind } = useForm({});
  const [reply, setReply] = useState(null);
  const work = useAction(tool.name);
  const given = Object.entries(values).filter(([, value]) => value);
  const body = Object.fromEntries(
    given.map(([name, value]) => [name, isFlag(properties[name]) ? value === "true" : value]),
  );

  async function call(request) {
    const writes = isWriting(tool);
    setReply(indent(await asAgent(who, "POST", `tools/${tool.name}`, { body, request: writes && request })));
    if (writes) onWrite();
  }

  /** The fact that the call would delete, as it is now. */
  async function findTarget() {
    const scope = body.scope ?? defaultScope(agent);
    const needed = body.everything || body.message ? "user" : scope;
    if (!isShared(needed) && !who[needed]) throw new ApiError(400, { code: `${needed}_required` });
    if (body.everything || body.message) {
      const field = body.key ? "key" : scope !== "user" && body.scope && "scope";
      if (field) throw new ApiError(400, { field, reason: "not_with_everything" });
      return null;
    }
    if (!body.key) throw new ApiError(400, { field: "key", reason: "required" });
    const fact = await factByKey(who, { scope, key: body.key });
    if (!fact) throw new ApiError(404, { field: "key", reason: "no_such_key" });
    return fact;
  }

  const askToDelete = (fact) =>
    confirm({
      ...deletionQuestion(who, body, fact),
      action: t("Delete"),
      async run(request) {
        // The tool takes no version. A retry may find the fact gone, by its own first try.
        const now = fact && (await factByKey(who, fact));
        if (now && now.version !== fact.version) throw new ApiError(409, { code: "version_conflict" });
        await call(request);
      },
    });

  function start() {
    setReply(null);
    if (tool.name === "delete_memory") work.run(findTarget, askToDelete);
    else work.run(call);
  }
  function field(name) {
    const { enum: words, description } = properties[name];
    const allowed = isFlag(properties[name]) ? ["true", "false"] : words;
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
    <${Form} class="stack" action=${work} onSubmit=${start}>
      <p class="muted">${tool.description}</p>
      <div class="columns">${Object.keys(properties).map(field)}</div>
      <div><${Button} type="submit" busy=${work.busy}>${t("Call the tool")}<//></div>
      <${ActionStatus} of=${work} />
      <div role="status">
        ${
          reply &&
          html`
            <${Code} label=${t("Reply")} text=${reply} />
          `
        }
      </div>
      <${Section} title=${t("Schema")}><${Code} label=${t("Schema")} text=${JSON.stringify(tool, null, 2)} /><//>
    <//>
  `;
}
