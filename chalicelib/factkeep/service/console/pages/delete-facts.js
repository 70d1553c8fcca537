// Deleting facts, each at the version that its admin was shown.
import { admin, ApiError, inProject } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { currentFact } from "../lib/lookups.js";
import { html } from "../lib/view.js";
import { FactSummary, isShared } from "../ui/facts.js";
import { Notice } from "../ui/layout.js";
import { confirm, toast } from "../ui/overlays.js";

const BATCH = 100;

/** `table` is told what went, by `drop(ids)`, and what turned out to have changed, by `put(fact)`. */
export function confirmDeletion(project, facts, table, changedMeanwhile = false) {
  const n = facts.length;
  const shared = facts.filter((fact) => isShared(fact.scope)).length;
  const mixed = t("User and thread records ({n}) are forgotten with their history. This cannot be undone.", {
    n: n - shared,
  });
  confirm({
    title: n === 1 ? t("Delete “{key}”?", { key: facts[0].key }) : t("Delete {n} record?|Delete {n} records?", { n }),
    details: html`
      ${
        changedMeanwhile &&
        html`
          <${Notice} kind="warn" role="alert">
            ${n === 1 ? t("This record has just changed, so it was not deleted. Here it is as it is now.") : t("These records have just changed, so they were not deleted. Here they are as they are now.")}
          <//>
        `
      }
      <ul class="list targets" tabindex="0" aria-label=${t("Selected records")}>
        ${facts.map(
          (fact) => html`
            <li><${FactSummary} fact=${fact} /></li>
          `,
        )}
      </ul>
    `,
    text: [
      facts.some((fact) => fact.scope === "organization") && t("Organization records disappear from every project."),
      shared > 0 && t("Project and organization records can be restored from “Recently deleted” for 30 days."),
      facts.some((fact) => fact.cites) && t("The messages that a record was extracted from are deleted with it."),
    ],
    final: shared < n && (n === 1 ? t("The record is forgotten with its history. This cannot be undone.") : mixed),
    action: t("Delete"),
    run: (request) => deleteFacts(project, facts, table, request),
    then: (changed) => changed.length && confirmDeletion(project, changed, table, true),
  });
}

/** Returns the facts that stay because they changed, as they are now. */
async function deleteFacts(project, facts, table, request) {
  const changed = [];
  let deleted = 0;
  let failure;
  for (let at = 0; at < facts.length; at += BATCH) {
    if (at) request.report(t("Deleted so far: {n}", { n: deleted }));
    const versions = Object.fromEntries(facts.slice(at, at + BATCH).map(({ id, version }) => [id, version]));
    const body = { ids: Object.keys(versions), expected_versions: versions };
    const { results } = await admin("POST", inProject(project, "facts", "delete"), { body, request });
    table.drop(results.filter(({ error }) => !error).map(({ id }) => id));
    deleted += results.filter((result) => result.deleted).length;
    for (const { id, error } of results.filter(({ error }) => error)) {
      if (error.code !== "version_conflict") {
        failure ??= error;
        continue;
      }
      const fact = await currentFact(project, id);
      if (fact) (changed.push(fact), table.put(fact));
      else table.drop([id]);
    }
  }
  if (deleted) toast(t("Deleted {n} record|Deleted {n} records", { n: deleted }));
  if (failure) throw new ApiError(409, failure);
  if (!deleted && !changed.length) toast(t("Nothing was deleted: it had gone already."));
  return changed;
}
