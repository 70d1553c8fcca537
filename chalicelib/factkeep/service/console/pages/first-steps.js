import { listAgents, listKeys } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { link } from "../lib/route.js";
import { html, useLoad } from "../lib/view.js";
import { Button, LinkButton } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { Empty, Loaded } from "../ui/layout.js";

/** What a project with no facts shows: how far its setup has got, and the next step. */
export function FirstSteps({ project, onAdd }) {
  const setup = useLoad((signal) => Promise.all([listAgents(project, signal), listKeys(project, signal)]), [project]);
  return html`
    <${Loaded} from=${setup}>
      ${([agents, keys]) => {
        const remembering = agents.filter((agent) => agent.memory_enabled);
        const next = (page, params, label) => html`
          <${LinkButton} kind="primary small" href=${link(page, params)}>${label}<//>
        `;
        const steps = [
          [t("Create an agent"), agents.length > 0, next("agents", {}, t("Go to agents"))],
          [t("Turn its memory on"), remembering.length > 0, next("agent", { id: agents[0]?.id }, t("Open the agent"))],
          [
            t("Give it a key"),
            keys.some((key) => remembering.some(({ id }) => id === key.agent)),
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
            title=${t("Nothing is remembered yet")}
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
                          <div class="row">${action}</div>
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
