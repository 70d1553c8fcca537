// The console's frame: who is signed in, the navigation, and which page is on show.
import { admin, listProjects, session, signOut } from "./lib/api.js";
import { ignoreRepeatedPresses } from "./lib/clicks.js";
import { language, t } from "./lib/i18n.js";
import { useReviewCount } from "./lib/review-count.js";
import { go, link, mayLeave, route, setParams } from "./lib/route.js";
import { html, render, useLayoutEffect, useLoad, useRef, useState } from "./lib/view.js";
import { AgentViewPage } from "./pages/agent-view.js";
import { AgentPage, AgentsPage } from "./pages/agents.js";
import { AuditPage } from "./pages/audit.js";
import { DeletedPage } from "./pages/history.js";
import { KeysPage } from "./pages/keys.js";
import { MemoryPage } from "./pages/memory.js";
import { OverviewPage } from "./pages/overview.js";
import { NoProject, ProjectsPage } from "./pages/projects.js";
import { ReviewPage } from "./pages/review.js";
import { SignIn } from "./pages/sign-in.js";
import { TransferPage } from "./pages/transfer.js";
import { UserDataPage } from "./pages/user-data.js";
import { Button, Field, IconButton } from "./ui/controls.js";
import { Icon } from "./ui/icons.js";
import { focusHeading, Loaded } from "./ui/layout.js";
import { Overlays } from "./ui/overlays.js";
import { Brand, Preferences } from "./ui/preferences.js";
import { Me, roleName } from "./ui/roles.js";

const LAST_PROJECT = "factkeep.project";

const PAGES = new Map([
  ["memory", { view: MemoryPage }],
  ["deleted", { view: DeletedPage, under: "memory" }],
  ["agents", { view: AgentsPage }],
  ["agent", { view: AgentPage, under: "agents" }],
  ["agent-view", { view: AgentViewPage }],
  ["overview", { view: OverviewPage }],
  ["review", { view: ReviewPage }],
  ["audit", { view: AuditPage, needsNoProject: true }],
  ["transfer", { view: TransferPage }],
  ["user-data", { view: UserDataPage }],
  ["projects", { view: ProjectsPage, needsNoProject: true }],
  ["keys", { view: KeysPage, needsNoProject: true }],
]);

const navigation = () => [
  [
    t("Text agents"),
    ["memory", "memory", t("Memory")],
    ["agents", "agent", t("Agents")],
    ["agent-view", "eye", t("What the agent sees")],
  ],
  [
    t("Oversight"),
    ["overview", "chart", t("Overview")],
    ["review", "inbox", t("Review")],
    ["audit", "list", t("Audit log")],
  ],
  [t("Data"), ["transfer", "transfer", t("Import and export")], ["user-data", "user", t("User data")]],
  [t("Administration"), ["projects", "folder", t("Projects")], ["keys", "key", t("Access keys")]],
];

function App() {
  document.documentElement.lang = language.use();
  return session.use()
    ? html`
        <${Console} />
      `
    : html`
        <${SignIn} />
      `;
}

/** Colleagues add and delete projects, so the list is read again on each page and on coming back to the tab. */
function useProjects() {
  const { page, params } = route.use();
  const place = `${page} ${params.project}`;
  const [list, setList] = useState({});
  const reads = useRef(0);
  async function reload() {
    const read = ++reads.current;
    const outcome = await listProjects().then(
      (projects) => ({ projects, error: null }),
      (error) => ({ error }),
    );
    if (read === reads.current) setList((old) => ({ ...old, ...outcome, readAt: place }));
  }
  useLayoutEffect(() => {
    reload();
    addEventListener("focus", reload);
    return () => removeEventListener("focus", reload);
  }, [place]);
  return { ...list, reload, fresh: list.readAt === place };
}

function Console() {
  const me = useLoad((signal) => admin("GET", "me", { signal }), []);
  const list = useProjects();
  if (me.data && list.projects)
    return html`
      <${Me.Provider} value=${me.data}><${Frame} me=${me.data} list=${list} /><//>
    `;
  const account = { error: me.error ?? list.error, reload: () => (me.reload(), list.reload()) };
  return html`
    <main class="door">
      <div class="stack">
        <h1><${Brand} /></h1>
        <${Loaded} from=${account} />
        ${
          account.error &&
          html`
            <${Button} onClick=${signOut}>${t("Sign out")}<//>
          `
        }
      </div>
    </main>
  `;
}

function Frame({ me, list }) {
  const { projects, reload: reloadProjects } = list;
  const { page: asked, params } = route.use();
  const page = PAGES.has(asked) ? asked : "memory";
  const { view, under = page, needsNoProject } = PAGES.get(page);
  const ids = projects.filter(({ deleting }) => !deleting).map(({ id }) => id);
  // A link to a project that is not there says so. It never shows another project in its place.
  const named = params.project ?? [localStorage.getItem(LAST_PROJECT), ids[0]].find((id) => ids.includes(id));
  const project = ids.includes(named) ? named : undefined;

  useLayoutEffect(() => {
    if (!project) return;
    localStorage.setItem(LAST_PROJECT, project);
    if (!params.project) setParams({ project }, { replace: true });
  }, [project, params.project]);

  useLayoutEffect(() => {
    scrollTo(0, 0);
    if (!document.querySelector("dialog")) focusHeading();
  }, [page]);

  const props = { me, project, projects, reloadProjects, params };
  return html`
    <button class="skip button" onClick=${focusHeading}>${t("Skip to content")}</button>
    <${Sidebar} me=${me} ids=${ids} project=${project} current=${under} />
    <main>
      ${
        project || needsNoProject || (list.fresh && !list.error)
          ? html`
              <${project || needsNoProject ? view : NoProject}
                key=${`${page} ${needsNoProject ? "" : project}`}
                ...${props}
              />
            `
          : html`
              <div class="page"><${Loaded} from=${{ error: list.fresh && list.error, reload: list.reload }} /></div>
            `
      }
    </main>
    <aside aria-label=${t("Messages")}><${Overlays} /></aside>
  `;
}

function Sidebar({ me, ids, project, current }) {
  const [{ open }, setMenu] = useState({ open: false });
  const waiting = useReviewCount(project, current);
  // Closing the menu also draws the drop-down again, which undoes a choice that was not confirmed.
  const switchTo = (id) => (mayLeave() && go(current, { project: id }), setMenu({ open: false }));
  const options = [...(project ? [] : [["", "—"]]), ...ids.map((id) => [id, id])];
  return html`
    <header class=${open ? "sidebar open" : "sidebar"}>
      <div class="row spread">
        <${Brand} />
        <${IconButton}
          kind="narrow-only"
          icon=${open ? "close" : "menu"}
          label=${t("Menu")}
          aria-expanded=${open}
          onClick=${() => setMenu({ open: !open })}
        />
      </div>
      <div class="sidebar-body">
        ${
          ids.length > 0 &&
          html`
            <${Field} label=${t("Current project")} options=${options} value=${project ?? ""} onValue=${switchTo} />
          `
        }
        <nav aria-label=${t("Sections")}>
          ${navigation().map(
            ([group, ...items]) => html`
              <p>${group}</p>
              <ul aria-label=${group}>
                ${items.map(
                  ([page, icon, title]) => html`
                    <li>
                      <a
                        href=${link(page, { project })}
                        aria-current=${page === current ? "page" : null}
                        onClick=${() => setMenu({ open: false })}
                      >
                        <${Icon} name=${icon} />
                        ${title}
                        ${
                          page === "review" &&
                          waiting > 0 &&
                          html`
                            <span class="badge">${waiting > 999 ? "999+" : waiting}</span>
                          `
                        }
                      </a>
                    </li>
                  `,
                )}
              </ul>
            `,
          )}
        </nav>
        <${Preferences} />
        <div class="account">
          <div>
            <bdi>${me.name || me.id}</bdi>
            <div class="hint">${roleName(me)}</div>
          </div>
          <${IconButton} icon="out" label=${t("Sign out")} onClick=${() => mayLeave() && signOut()} />
        </div>
      </div>
    </header>
  `;
}

ignoreRepeatedPresses();
render(
  html`
    <${App} />
  `,
  document.getElementById("app"),
);
