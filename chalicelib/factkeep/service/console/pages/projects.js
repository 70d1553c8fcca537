import { admin, inProject, untilDone } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { go, link, setParams } from "../lib/route.js";
import { html, useState } from "../lib/view.js";
import { Button, IconButton, IdField, LinkButton } from "../ui/controls.js";
import { Empty, Page, Table, When } from "../ui/layout.js";
import { ActionDialog, confirm, toast } from "../ui/overlays.js";

function NewProject({ projects, reloadProjects }) {
  const [id, setId] = useState(null);
  const taken = projects.map((project) => project.id);
  async function create() {
    await admin("PUT", inProject(id), { body: {} });
    await reloadProjects();
    go("memory", { project: id });
    toast(t("Project created"));
  }
  return html`
    <${Button} kind="primary" icon="plus" onClick=${() => setId("")}>${t("New project")}<//>
    ${
      id !== null &&
      html`
        <${ActionDialog}
          title=${t("New project")}
          action=${t("Create")}
          ready=${!taken.includes(id)}
          run=${create}
          onClose=${() => setId(null)}
        >
          <${IdField} taken=${taken} value=${id} onValue=${setId} />
        <//>
      `
    }
  `;
}

/** Stands in for a page that needs a project, when there is none or the link names a wrong one. */
export function NoProject(props) {
  const missing = props.projects.length > 0;
  return html`
    <${Page} section="factkeep" title=${missing ? t("Project not found") : t("Welcome")}>
      <div class="card">
        ${
          missing
            ? html`
                <${Empty}
                  icon="folder"
                  title=${t("There is no such project.")}
                  text=${t("It was deleted, or your key does not open it.")}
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
          await untilDone(request, (request) => admin("DELETE", inProject(id), { request }));
        } finally {
          await reloadProjects();
          if (id === project) setParams({ project: "" }, { replace: true });
        }
        toast(t("Project deleted"));
      },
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
