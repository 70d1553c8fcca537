// Everything about one user: look at it, export it, or erase it.
import { admin, inProject, untilDone } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { usePages } from "../lib/paging.js";
import { link, setParams } from "../lib/route.js";
import { html, submit, useLayoutEffect, useState } from "../lib/view.js";
import { Button, Field, LinkButton } from "../ui/controls.js";
import { Card, Failure, Notice, Page, Working } from "../ui/layout.js";
import { confirm } from "../ui/overlays.js";
import { Export } from "./transfer.js";

export function UserDataPage({ project, params: { user = "" } }) {
  const [typed, setTyped] = useState(user);
  useLayoutEffect(() => setTyped(user), [user]);
  return html`
    <${Page}
      section=${t("Data")}
      title=${t("User data")}
      lead=${t("When a user asks for a copy of their data, or to be forgotten.")}
    >
      <form class="card inline-form" onSubmit=${submit(() => setParams({ user: typed }))}>
        <${Field}
          label=${t("User ID")}
          placeholder=${t("Exactly as your application sends it")}
          required
          value=${typed}
          onValue=${setTyped}
        />
        <${Button} type="submit" kind="primary" icon="search">${t("Search")}<//>
      </form>
      ${
        user &&
        html`
          <${User} key=${user} project=${project} user=${user} />
        `
      }
    <//>
  `;
}

function User({ project, user }) {
  const pages = usePages(inProject(project, "facts"), "facts", { user });
  const [erased, setErased] = useState(null);
  const erase = () =>
    confirm({
      title: t("Erase everything about “{user}”?", { user }),
      text: t(
        "Their records, threads and history are deleted from this project, and their ID is removed from shared records.",
      ),
      final: true,
      typed: user,
      action: t("Erase"),
      async run(request) {
        const step = (request) => admin("POST", inProject(project, "erase"), { body: { user }, request });
        setErased((await untilDone(request, step).finally(pages.reload)).deleted);
      },
    });
  const n = pages.items.length;
  const found = pages.cursor
    ? t("Records in this project: at least {n}.", { n })
    : t("Records in this project: {n}.", { n });
  return html`
    <${Card}
      title=${html`
        <bdi>${user}</bdi>
      `}
      actions=${
        n > 0 &&
        html`
          <${LinkButton} kind="small" icon="memory" href=${link("memory", { user })}>${t("Show the records")}<//>
        `
      }
    >
      ${
        pages.loading &&
        html`
          <${Working} />
        `
      }
      <${Failure} error=${pages.error} retry=${pages.reload} />
      ${
        erased !== null
          ? html`
              <${Notice} kind="good" role="status">${t("The user is erased. Records deleted: {n}.", { n: erased })}<//>
            `
          : !pages.loading &&
            !pages.error &&
            html`
              <p role="status">
                ${n ? found : t("This project has no records of this user. The ID must match exactly.")}
              </p>
            `
      }
    <//>
    <div class="halves">
      <${Export} project=${project} user=${user} />
      <${Card}
        title=${t("Erasure")}
        lead=${t("Their records, threads and history are deleted from this project, and their ID is removed from shared records.")}
      >
        <div><${Button} kind="destructive" icon="trash" onClick=${erase}>${t("Erase this user")}<//></div>
      <//>
    </div>
  `;
}
