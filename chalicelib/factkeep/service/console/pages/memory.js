// The table of a project's facts, with its filters, selection and deletion.
import { inProject } from "../lib/api.js";
import { language, t } from "../lib/i18n.js";
import { usePages } from "../lib/paging.js";
import { closeOverlay, link, openOverlay } from "../lib/route.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "../lib/view.js";
import { Button, IconButton, LinkButton } from "../ui/controls.js";
import { KeyAndNote, LastChange, mayWrite, Owner, ScopeTag, ValuePreview } from "../ui/facts.js";
import { Empty, More, Page, Table } from "../ui/layout.js";
import { openMenu, toast } from "../ui/overlays.js";
import { AdminOnly } from "../ui/roles.js";
import { confirmDeletion } from "./delete-facts.js";
import { FactEditor, OpenFact } from "./fact-editor.js";
import { FirstSteps } from "./first-steps.js";
import { History } from "./history.js";
import { filterQuery, Filters, filtersIn, matches } from "./memory-filters.js";

/**
 * A long search comes in several runs, and a fact that changed meanwhile may come twice. A row that
 * was changed on this page has `listedAt`, and so keeps its place until the list is read again.
 */
function newestFirst(facts) {
  const at = (fact) => fact.listedAt ?? fact.updated_at;
  const sorted = facts.toSorted((a, b) => (at(a) < at(b)) - (at(a) > at(b)));
  const seen = new Set();
  return sorted.filter(({ id }) => !seen.has(id) && seen.add(id));
}

export function MemoryPage({ me, project, params }) {
  const filters = filtersIn(params);
  const { q, scope, user } = filters;
  const pages = usePages(inProject(project, "facts"), "facts", filterQuery(filters));
  const facts = useMemo(() => newestFirst(pages.items), [pages.items]);
  const selection = useSelection(
    facts.filter((fact) => mayWrite(me, fact.scope)),
    Object.values(filters),
  );
  const [adding, setAdding] = useState(false);
  const filtered = Object.values(filters).some(Boolean);

  const drop = (ids) => pages.edit((items) => items.filter(({ id }) => !ids.includes(id)));
  const put = (fact) =>
    pages.edit((items) => {
      const old = items.find(({ id }) => id === fact.id);
      if (!old && !matches(fact, filters)) return items;
      const row = { ...fact, listedAt: old?.listedAt ?? old?.updated_at };
      return old ? items.map((item) => (item.id === fact.id ? row : item)) : [row, ...items];
    });
  const remove = (chosen) => confirmDeletion(project, chosen, { drop, put });
  const closeRecord = () => closeOverlay({ edit: "", history: "" });
  const onAdded = (fact) => {
    put(fact);
    toast(matches(fact, filters) ? t("Record added") : t("Record added. Your filters hide it."));
  };
  const add = () => setAdding(true);

  const actions = html`
    <${LinkButton} icon="history" href=${link("deleted")}>${t("Recently deleted")}<//>
    <${AdminOnly}><${Button} kind="primary" icon="plus" title=${t("Add a record")} onClick=${add}>${t("Memory")}<//><//>
  `;
  const columns = [selection.all, t("Scope"), t("Key"), t("Value"), t("Updated"), t("Actions")];

  return html`
    <${Page} section=${t("Text agents")} title=${t("Memory")} actions=${actions}>
      ${
        !filtered &&
        !pages.error &&
        html`
          <${FirstSteps} project=${project} facts=${facts} pages=${pages} onAdd=${add} />
        `
      }
      <div class="card flush" hidden=${pages.empty && !filtered}>
        <${Filters} project=${project} applied=${filters} onSame=${pages.reload} />
        ${
          facts.length > 0 &&
          html`
            <${Table} kind="facts" label=${t("Memory")} columns=${columns}>
              ${facts.map(
                (fact) => html`
                  <${Row} key=${fact.id} ...${{ me, fact, selection, remove }} />
                `,
              )}
            <//>
          `
        }
        ${
          pages.empty &&
          filtered &&
          html`
            <${NothingFound} q=${q} inValues=${filters.contains} />
          `
        }
        <${More} pages=${pages} working=${filtered ? t("Still searching…") : null} />
      </div>
      <p class="count" role="status">
        ${
          facts.length > 0 &&
          (pages.cursor
            ? t("Showing {n} so far", { n: facts.length })
            : t("{n} record|{n} records", { n: facts.length }))
        }
      </p>
      ${
        selection.chosen.length > 0 &&
        html`
          <div class="bulk" role="group" aria-label=${t("Selected records")}>
            <span role="status">${t("Selected: {n}", { n: selection.chosen.length })}</span>
            <${Button} kind="quiet" onClick=${selection.clear}>${t("Clear selection")}<//>
            <${Button} kind="danger" icon="trash" onClick=${() => remove(selection.chosen)}>${t("Delete selected")}<//>
          </div>
        `
      }
      ${
        adding &&
        html`
          <${FactEditor}
            me=${me}
            project=${project}
            start=${{ scope, user }}
            onCurrent=${put}
            onAdded=${onAdded}
            onClose=${() => setAdding(false)}
          />
        `
      }
      ${
        params.edit &&
        html`
          <${OpenFact}
            key=${params.edit}
            me=${me}
            project=${project}
            id=${params.edit}
            onCurrent=${put}
            onGone=${() => drop([params.edit])}
            onClose=${closeRecord}
          />
        `
      }
      ${
        params.history &&
        html`
          <${History}
            key=${params.history}
            me=${me}
            project=${project}
            id=${params.history}
            onRestored=${put}
            onPurged=${() => drop([params.history])}
            onClose=${closeRecord}
          />
        `
      }
    <//>
  `;
}

const NothingFound = ({ q, inValues }) => html`
  <${Empty}
    icon="search"
    title=${t("Nothing found")}
    text=${inValues ? t("Values are searched in project and organization records, or among one user's.") : t("This search looks at keys only, and a user ID must match exactly.")}
  >
    ${
      q &&
      html`
        <${LinkButton} icon="eye" href=${link("agent-view", { query: q })}>${t("Search by content")}<//>
      `
    }
  <//>
`;

/** Ticked rows. Only rows on show count, so a deletion never reaches one that a filter hides. */
function useSelection(facts, filters) {
  const [ids, setIds] = useState(new Set());
  const anchor = useRef();
  const clear = () => setIds(new Set());
  useLayoutEffect(clear, filters);
  const chosen = facts.filter(({ id }) => ids.has(id));

  function tick(event, fact) {
    const to = facts.indexOf(fact);
    const last = event.shiftKey ? facts.findIndex(({ id }) => id === anchor.current) : -1;
    const from = last < 0 ? to : last;
    const next = new Set(ids);
    for (const { id } of facts.slice(Math.min(from, to), Math.max(from, to) + 1)) {
      if (event.target.checked) next.add(id);
      else next.delete(id);
    }
    anchor.current = fact.id;
    setIds(next);
  }

  const every = chosen.length > 0 && chosen.length === facts.length;
  const all = !facts.length
    ? html`
        <span class="visually-hidden">${t("Select")}</span>
      `
    : html`
        <label class="tick">
          <input
            type="checkbox"
            checked=${every}
            indeterminate=${chosen.length > 0 && !every}
            onChange=${() => setIds(new Set(every ? [] : facts.map(({ id }) => id)))}
          />
          <span class="tick-all">${t("Select all shown")}</span>
        </label>
      `;
  return { chosen, has: (id) => ids.has(id), tick, clear, all };
}

function Row({ me, fact, selection, remove }) {
  const writable = mayWrite(me, fact.scope);
  const open = () => openOverlay({ edit: fact.id });
  const actions = [
    writable ? { icon: "pencil", label: t("Edit"), run: open } : { icon: "eye", label: t("View"), run: open },
    { icon: "history", label: t("History"), run: () => openOverlay({ history: fact.id }) },
    ...(writable ? [{ icon: "trash", label: t("Delete"), kind: "destructive", run: () => remove([fact]) }] : []),
  ];
  // Made once, so that ticking one of a thousand rows does not draw them all again.
  const cells = useMemo(
    () => html`
      <td>
        <${ScopeTag} scope=${fact.scope} />
        <${Owner} fact=${fact} userLink=${link("memory", { user: fact.user })} />
      </td>
      <td><${KeyAndNote} fact=${fact} /></td>
      <td><${ValuePreview} fact=${fact} /></td>
      <td><${LastChange} fact=${fact} /></td>
      <td class="actions">
        ${actions.map(
          ({ run, ...look }) => html`
            <${IconButton} ...${look} about=${fact.key} onClick=${run} />
          `,
        )}
      </td>
    `,
    [fact, language.get()],
  );
  const many = selection.has(fact.id) && selection.chosen.length > 1;
  const bulk = many
    ? [{ icon: "trash", label: t("Delete selected"), kind: "destructive", run: () => remove(selection.chosen) }]
    : [];
  return html`
    <tr
      class=${selection.has(fact.id) ? "selected" : null}
      onContextMenu=${(event) => openMenu(event, [...actions, ...bulk])}
    >
      <td>
        ${
          writable &&
          html`
            <label class="tick">
              <input
                type="checkbox"
                aria-label=${`${t("Select")}: ${fact.key}`}
                checked=${selection.has(fact.id)}
                onClick=${(event) => selection.tick(event, fact)}
              />
            </label>
          `
        }
      </td>
      ${cells}
    </tr>
  `;
}
