// Everything about one user: look at it, export it, or erase it.
import { admin, inProject, listKeys, untilDone } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { usePages } from "../lib/paging.js";
import { link, setParams } from "../lib/route.js";
import { html, useLayoutEffect, useLoad, useState } from "../lib/view.js";
import { Button, Field, LinkButton, trimId } from "../ui/controls.js";
import { Form } from "../ui/forms.js";
import { Card, Failure, Notice, Page, Working } from "../ui/layout.js";
import { confirm } from "../ui/overlays.js";
import { AdminOnly } from "../ui/roles.js";
import { Conversations, useConversations } from "./conversations.js";
import { Export } from "./transfer.js";

export function UserDataPage({ project, params: { user = "", thread, message } }) {
  const [typed, setTyped] = useState(user);
  // Each search reads again, even for the same id.
  const [searches, setSearches] = useState(0);
  useLayoutEffect(() => setTyped(user), [user]);
  function search() {
    setParams({ user: typed, thread: null, message: null });
    setSearches(searches + 1);
  }
  return html`
    <${Page}
      section=${t("Data")}
      title=${t("User data")}
      lead=${t("When a user asks for a copy of their data, or to be forgotten.")}
    >
      <${Form} class="card inline-form" onSubmit=${search}>
        <${Field}
          label=${t("User ID")}
          placeholder=${t("Exactly as your application sends it")}
          required
          value=${typed}
          onValue=${setTyped}
        />
        <${Button} type="submit" kind="primary" icon="search">${t("Search")}<//>
      <//>
      ${
        user &&
        typed === user &&
        html`
          <${User} key=${`${searches} ${user}`} project=${project} user=${user} named=${{ thread, message }} />
        `
      }
    <//>
  `;
}

/** What an erasure did. After a try with no answer, finding nothing of a user who was on show means that it worked. */
function Erased({ deleted, revoked, found }) {
  if (!found) {
    return html`
      <${Notice} kind="warn" role="alert">
        ${t("Nothing was erased: this project holds nothing about this user. Check the ID.")}
      <//>
    `;
  }
  return html`
    <${Notice} kind="good" role="status">
      <p>${deleted ? t("The user is erased. Records deleted: {n}.", { n: deleted }) : t("The user is erased.")}</p>
      ${
        revoked > 0 &&
        html`
          <p>${t("Keys revoked: {n}.", { n: revoked })}</p>
        `
      }
    <//>
  `;
}

function User({ project, user, named }) {
  const pages = usePages(inProject(project, "facts"), "facts", { user });
  const keys = useLoad((signal) => listKeys(project, signal), [project]);
  const talks = useConversations(project, user);
  const talked = talks.data?.length > 0;
  const pinned = keys.data?.filter((key) => key.user === user).length ?? 0;
  const [erased, setErased] = useState(null);
  // An id may really end in a space, so the spaces go only when nothing is stored under it.
  const trimmed = trimId(user);
  const stray = trimmed !== user && pages.empty && keys.data && talks.data && !talked && !pinned && !erased;
  useLayoutEffect(() => {
    if (stray) setParams({ user: trimmed }, { replace: true });
  }, [stray]);

  async function eraseAll(request) {
    const outcome = { revoked: 0, found: request.retry && (pages.items.length > 0 || talked || pinned > 0) };
    async function step(request) {
      const reply = await admin("POST", inProject(project, "erase"), { body: { user }, request });
      outcome.revoked += reply.revoked_keys;
      outcome.found ||= reply.found;
      return reply;
    }
    const { deleted } = await untilDone(request, step).finally(() => (pages.reload(), keys.reload(), talks.reload()));
    setErased({ ...outcome, deleted });
  }
  const erase = () =>
    confirm({
      title: t("Erase everything about “{user}”?", { user }),
      text: [
        t("Project: {id}", { id: project }),
        t(
          "Their records, threads and history are deleted from this project, and their ID is removed from shared records.",
        ),
        t("Keys that work only for this user are revoked."),
      ],
      final: true,
      typed: user,
      action: t("Erase"),
      run: eraseAll,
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
        trimmed !== user &&
        (n > 0 || pinned > 0) &&
        html`
          <${Notice} kind="warn">
            ${t("This ID has a space at its start or end, so it is another user than")}${" "}
            <a href=${link("user-data", { user: trimmed })}><bdi>${trimmed}</bdi></a>
          <//>
        `
      }
      ${
        erased &&
        html`
          <${Erased} ...${erased} />
        `
      }
      ${
        (!erased || n > 0) &&
        !pages.loading &&
        !pages.error &&
        html`
          <p role="status">
            ${n || talked ? found : t("This project has no records of this user. The ID must match exactly.")}
          </p>
        `
      }
      ${
        pinned > 0 &&
        html`
          <p>${t("Keys that work only for this user: {n}.", { n: pinned })}</p>
        `
      }
    <//>
    <${Conversations} project=${project} user=${user} all=${talks} named=${named} />
    <div class="halves">
      <${Export} project=${project} user=${user} />
      <${AdminOnly}>
        <${Card}
          title=${t("Erasure")}
          lead=${t("Their records, threads and history are deleted from this project, and their ID is removed from shared records.")}
        >
          <div><${Button} kind="destructive" icon="trash" onClick=${erase}>${t("Erase this user")}<//></div>
        <//>
      <//>
    </div>
  `;
}
