import { admin, inProject, untilDone } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { createNew, orNull } from "../lib/lookups.js";
import { go, link, setParams } from "../lib/route.js";
import { html, useMemo, useState } from "../lib/view.js";
import { Button, IconButton, IdField, LinkButton, trimId } from "../ui/controls.js";
import { Empty, Page, Table, When } from "../ui/layout.js";
import { ActionDialog, confirm, toast } from "../ui/overlays.js";
import { AdminOnly, mayChange } from "../ui/roles.js";

function NewProject({ projects, reloadProjects }) {
  const [typed, setTyped] = useState(null);
  const id = trimId(typed ?? "");
  // As they were when the form opened: after a lost reply, the list may hold this very project.
  const taken = useMemo(() => projects.map((project) => project.id), [typed === null]);
  async function create(request) {
    await createNew(inProject(id), request).finally(reloadProjects);
    toast(t("Project created"));
  }
  return html`
    <${AdminOnly}><${Button} kind="primary" icon="plus" onClick=${() => setTyped("")}>${t("New project")}<//><//>
    ${
      typed !== null &&
      html`
        <${ActionDialog}
          title=${t("New project")}
          action=${t("Create")}
          ready=${!taken.includes(id)}
          run=${create}
          then=${() => go("memory", { project: id })}
          onClose=${() => setTyped(null)}
        >
          <${IdField} taken=${taken} value=${typed} onValue=${setTyped} />
        <//>
      `
    }
  `;
}

/** Stands in for a page that needs a project, when there is none or the link names a wrong one. */
export function NoProject(props) {
  const missing = props.projects.length > 0;
  const own = props.me.project;
  if (own) {
    return html`
      <${Page} section="factkeep" title=${t("Another project")}>
        <div class="card">
          <${Empty} icon="folder" title=${t("Your key opens only the project “{id}”.", { id: own })}>
            <${LinkButton} kind="primary" href=${link("memory", { project: own })}>${t("Open it")}<//>
          <//>
        </div>
      <//>
    `;
  }
  return html`
    <${Page} section="factkeep" title=${missing ? t("Project not found") : t("Welcome")}>
      <div class="card">
        ${
          missing
            ? html`
                <${Empty}
                  icon="folder"
                  title=${t("There is no such project.")}
                  text=${t("It was deleted, or the link is wrong.")}
                >
                  <${LinkButton} kind="primary" href=${link("projects", { project: "" })}>${t("Go to projects")}<//>
                <//>
              `
            : html`
                <${Empty}
                  icon="folder"
                  title=${t("Start with a project")}
                  text=${t("A project holds agents and what they remember.")}
                >
                  <${NewProject} ...${props} />
                <//>
              `
        }
      </div>
    <//>
  `;
}

export function ProjectsPage(props) {
  const { me, project, projects, reloadProjects } = props;
  const remove = (id) =>
    confirm({
      title: t("Delete the project “{id}”?", { id }),
      text: t("Its agents, keys, records and history are all deleted. Organization records stay."),
      final: true,
      typed: id,
      action: t("Delete"),
      async run(request) {
        try {
          if (!request.retry && !(await orNull(admin("GET", inProject(id)))))
            return toast(t("This project had been deleted already."));
          await untilDone(request, (request) => admin("DELETE", inProject(id), { request }));
        } finally {
          await reloadProjects();
        }
        toast(t("Project deleted"));
      },
      then: () => id === project && setParams({ project: "" }, { replace: true }),
    });
  const row = ({ id, created_at, deleting }) => html`
    <tr key=${id}>
      <td>
        <div class="row">
          ${
            deleting
              ? html`
                  <span class="key">${id}</span>
                `
              : html`
                  <a class="key" href=${link("memory", { project: id })}>${id}</a>
                `
          }
          ${
            id === project &&
            html`
              <span class="tag">${t("Open now")}</span>
            `
          }
          ${
            deleting &&
            html`
              <span class="tag">${t("Partly deleted")}</span>
            `
          }
        </div>
      </td>
      <td><${When} at=${created_at} /></td>
      <td class="actions">
        ${
          !me.project &&
          mayChange(me) &&
          html`
            <${IconButton}
              kind="destructive"
              icon="trash"
              label=${t("Delete")}
              about=${id}
              onClick=${() => remove(id)}
            />
          `
        }
      </td>
    </tr>
  `;
  return html`
    <${Page}
      section=${t("Administration")}
      title=${t("Projects")}
      lead=${t("A project holds agents and what they remember.")}
      actions=${
        !me.project &&
        html`
          <${NewProject} ...${props} />
        `
      }
    >
      <div class="card flush">
        ${
          projects.length
            ? html`
                <${Table} label=${t("Projects")} columns=${[t("Project"), t("Created"), t("Actions")]}>
                  ${projects.map(row)}
                <//>
              `
            : html`
                <${Empty} icon="folder" title=${t("Start with a project")} />
              `
        }
      </div>
    <//>
  `;
}
