// The Memory page's filters. Those that are seldom needed stay folded away.
import { listAgents } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { setParams } from "../lib/route.js";
import { html, submit, useForm, useLayoutEffect, useLoad, useState } from "../lib/view.js";
import { Button, Field, IconButton, trimId } from "../ui/controls.js";
import { isShared, scopeOptions, sourceName, typeNames } from "../ui/facts.js";
import { PeriodFields, periodQuery } from "../ui/period.js";

const FOLDED = ["contains", "agent", "source", "memory_type", "since", "until"];
const SOURCES = ["explicit", "extracted", "manual", "system"];

export const filtersIn = (params) =>
  Object.fromEntries(["q", "scope", "user", ...FOLDED].map((name) => [name, params[name] ?? ""]));

export const filterQuery = (filters) => ({ ...filters, ...periodQuery(filters) });

const holds = (text, part) => fold(text).includes(fold(part));
const fold = (text) => text.toLowerCase().replaceAll("ё", "е");

/** Whether the service would list a record that was just saved on this page. */
export function matches(fact, filters) {
  const { q, contains, agent, since, until } = filterQuery(filters);
  return (
    holds(fact.key, q) &&
    ["scope", "user", "source", "memory_type"].every((name) => !filters[name] || fact[name] === filters[name]) &&
    (!contains || ((filters.user || isShared(fact.scope)) && holds(fact.value_json ?? fact.value, contains))) &&
    (!agent || fact.updated_by?.agent === agent) &&
    fact.updated_at >= since &&
    (!until || fact.updated_at <= until)
  );
}

export function Filters({ project, applied, onSame }) {
  const { values, set, bind } = useForm(applied);
  useLayoutEffect(() => set(applied), Object.values(applied));
  const [opened, setOpened] = useState(false);
  // A filter that is in force is never out of sight.
  const inForce = FOLDED.some((name) => applied[name]);
  const open = opened || inForce;
  const none = (names) => Object.fromEntries(names.map((name) => [name, ""]));
  function toggle() {
    setOpened(!open);
    if (inForce) apply(none(FOLDED));
    else set(none(FOLDED));
  }
  function apply(changes) {
    const next = {
      ...values,
      q: values.q.trim(),
      contains: values.contains.trim(),
      user: trimId(values.user, applied.user),
      ...changes,
    };
    set(next);
    if (Object.keys(next).every((name) => next[name] === applied[name])) onSame();
    else setParams(next);
  }
  return html`
    <form class="filters" role="search" onSubmit=${submit(() => apply())}>
      <${Field}
        kind="search"
        type="search"
        hideLabel
        label=${t("Search by key")}
        placeholder=${t("Search by key")}
        ...${bind("q")}
      />
      <${Field}
        hideLabel
        label=${t("Scope")}
        options=${[["", t("All scopes")], ...scopeOptions()]}
        value=${values.scope}
        onValue=${(scope) => apply({ scope })}
      />
      <${Field} hideLabel label=${t("User ID")} placeholder=${t("User ID")} ...${bind("user")} />
      <${Button} type="submit" icon="search">${t("Search")}<//>
      <${Button} kind="quiet" onClick=${() => apply(filtersIn({}))}>${t("Reset")}<//>
      <${IconButton} icon="filter" label=${t("More filters")} aria-expanded=${open} onClick=${toggle} />
      ${
        open &&
        html`
          <${MoreFilters}
            project=${project}
            form=${{ values, bind }}
            apply=${(change) => (setOpened(true), apply(change))}
          />
        `
      }
    </form>
  `;
}

function MoreFilters({ project, form: { values, bind }, apply }) {
  const agents = useLoad((signal) => listAgents(project, signal), [project]);
  const ids = [...new Set([...(agents.data ?? []).map(({ id }) => id), values.agent].filter(Boolean))];
  const choice = (name, label, any, options) => html`
    <${Field}
      label=${label}
      options=${[["", any], ...options]}
      value=${values[name]}
      onValue=${(chosen) => apply({ [name]: chosen })}
    />
  `;
  return html`
    <div class="filters labelled further">
      <${Field} type="search" label=${t("Text in the value")} maxlength="200" ...${bind("contains")} />
      ${choice(
        "agent",
        t("Written by"),
        t("Anyone"),
        ids.map((id) => [id, id]),
      )}
      ${choice(
        "source",
        t("Source"),
        t("Any source"),
        SOURCES.map((source) => [source, sourceName(source)]),
      )}
      ${choice("memory_type", t("Type"), t("Any type"), Object.entries(typeNames()))}
      <${PeriodFields} values=${values} onChange=${apply} />
      ${
        values.contains &&
        !values.user &&
        html`
          <p class="hint">${t("Values are searched in project and organization records, or among one user's.")}</p>
        `
      }
    </div>
  `;
}
