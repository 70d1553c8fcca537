// Removing a shared record, or any record's earlier versions, for good.
import { admin, inProject, untilDone } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { html } from "../lib/view.js";
import { Button } from "../ui/controls.js";
import { isShared, Owner, ScopeTag } from "../ui/facts.js";
import { confirm, toast } from "../ui/overlays.js";

const target = (fact) => html`
  <div class="row">
    <${ScopeTag} scope=${fact.scope} />
    <${Owner} fact=${fact} />
  </div>
`;

/** Refused if the record is no longer at the version on show. */
export function confirmPurge(project, fact, onPurged) {
  const { id, key, version } = fact;
  confirm({
    title: t("Purge “{key}”?", { key }),
    details: target(fact),
    text: t("The record and its whole history are removed, and cannot be restored. Backups keep their copies."),
    final: true,
    action: t("Purge"),
    async run(request) {
      const query = { purge: "true", expected_version: version };
      await admin("DELETE", inProject(project, "facts", id), { query, request });
      onPurged(fact);
      toast(t("Purged “{key}”", { key }));
    },
  });
}

/** For the foot of a record's history. Deleting a user's or a thread's record is for good already. */
export function purgeButtons(project, revisions, onPurged) {
  const [latest] = revisions.items;
  const button = (label, onClick) => html`
    <${Button} kind="destructive" onClick=${onClick}>${label}<//>
  `;
  return [
    revisions.items.length > 1 &&
      button(t("Purge history"), () => confirmPurgeHistory(project, latest, revisions.reload)),
    isShared(latest.scope) && button(t("Purge"), () => confirmPurge(project, latest, onPurged)),
  ].filter(Boolean);
}

function confirmPurgeHistory(project, fact, onPurged) {
  const path = inProject(project, "facts", fact.id, "history");
  confirm({
    title: t("Purge the history of “{key}”?", { key: fact.key }),
    details: target(fact),
    text: t("Every earlier version is removed. The record stays as it is now."),
    final: true,
    action: t("Purge history"),
    async run(request) {
      const { deleted } = await untilDone(request, (part) => admin("DELETE", path, { request: part }));
      onPurged();
      toast(t("Earlier versions removed: {n}", { n: deleted }));
    },
  });
}
