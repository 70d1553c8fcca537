import { admin, inProject, listAgents, listKeys } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { link } from "../lib/route.js";
import { html, useLoad } from "../lib/view.js";
import { Button, LinkButton } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { Empty, Loaded } from "../ui/layout.js";
import { scopesOn } from "../ui/reach.js";
import { AdminOnly } from "../ui/roles.js";
import { isExpired } from "./keys.js";

async function hasOwnFacts(project, signal) {
  const first = (scope) => admin("GET", inProject(project, "facts"), { query: { scope, limit: 1 }, signal });
  const pages = await Promise.all(["thread", "user", "project"].map(first));
  return pages.some((page) => page.facts.length > 0);
}

/** Shown until the project has a fact of its own. The organization's are in every project from the start. */
export function FirstSteps({ project, facts, pages, onAdd }) {
  const noneShown = pages.empty || (facts.length > 0 && facts.every(({ scope }) => scope === "organization"));
  const mayHaveMore = noneShown && Boolean(pages.cursor);
  const further = useLoad(async (signal) => mayHaveMore && hasOwnFacts(project, signal), [project, mayHaveMore]);
  return (
    noneShown &&
    further.data === false &&
    html`
      <div class=${facts.length ? "card flush above-table" : "card flush"}>
        <${Checklist} project=${project} empty=${pages.empty} onAdd=${onAdd} />
      </div>
    `
  );
}

/** How far the project's setup has got, and the next step. */
function Checklist({ project, empty, onAdd }) {
  const setup = useLoad((signal) => Promise.all([listAgents(project, signal), listKeys(project, signal)]), [project]);
  return html`
    <${Loaded} from=${setup}>
      ${([agents, keys]) => {
        const remembering = agents.filter((agent) => agent.memory_enabled && scopesOn(agent).length > 0);
        const next = (page, params, label) => html`
          <${LinkButton} kind="primary small" href=${link(page, params)}>${label}<//>
        `;
        const steps = [
          [t("Create an agent"), agents.length > 0, next("agents", {}, t("Go to agents"))],
          [
            t("Turn its memory on, and choose its scopes"),
            remembering.length > 0,
            next("agent", { id: agents[0]?.id }, t("Open the agent")),
          ],
          [
            t("Give it a key, and paste the configuration into your client"),
            keys.some((key) => !isExpired(key) && remembering.some(({ id }) => id === key.agent)),
            next("keys", { agent: remembering[0]?.id }, t("Create a key")),
          ],
          [
            t("Let it talk to users, or fill its memory yourself"),
            false,
            html`
              <${Button} kind="primary small" onClick=${onAdd}>${t("Add a record")}<//>
              <${LinkButton} kind="small" href=${link("transfer")}>${t("Import a file")}<//>
            `,
          ],
        ];
        const current = steps.findIndex(([, done]) => !done);
        return html`
          <${Empty}
            icon="memory"
            title=${empty ? t("Nothing is remembered yet") : t("This project has no records of its own yet")}
            text=${t("What your agents save will appear here.")}
          >
            <ol class="steps">
              ${steps.map(
                ([title, done, action], at) => html`
                  <li class=${done ? "done" : null} aria-current=${at === current ? "step" : null}>
                    ${
                      done
                        ? html`
                            <span class="step" role="img" aria-label=${t("Done")}><${Icon} name="check" /></span>
                          `
                        : html`
                            <span class="step">${at + 1}</span>
                          `
                    }
                    <div class="stack tight">
                      ${title}${
                        at === current &&
                        html`
                          <${AdminOnly}><div class="row">${action}</div><//>
                        `
                      }
                    </div>
                  </li>
                `,
              )}
            </ol>
          <//>
        `;
      }}
    <//>
  `;
}
