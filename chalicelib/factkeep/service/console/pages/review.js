// The review queue: what agents proposed, each beside the record as it stands.
import { useAction } from "../lib/action.js";
import { admin, ApiError, inProject } from "../lib/api.js";
import { isJson, valueText } from "../lib/drafts.js";
import { dateTime, t } from "../lib/i18n.js";
import { usePages } from "../lib/paging.js";
import { recountProposals } from "../lib/review-count.js";
import { link } from "../lib/route.js";
import { html, useId, useState } from "../lib/view.js";
import { Button, Check, Field, IconButton, LinkButton } from "../ui/controls.js";
import { LongText, mayWrite, Owner, ScopeTag, typeNames } from "../ui/facts.js";
import { ActionStatus } from "../ui/forms.js";
import { Empty, focusHeading, More, Notice, Page, When } from "../ui/layout.js";
import { ActionDialog, confirm, toast } from "../ui/overlays.js";
import { mayChange } from "../ui/roles.js";

const BATCH = 100;

const kindName = ({ action, current }) =>
  ({ save: current ? t("Change") : t("New record"), append: t("Addition to a list"), delete: t("Deletion") })[action];

export function ReviewPage({ me, project }) {
  const pages = usePages(inProject(project, "proposals"), "proposals");
  const [ticked, setTicked] = useState([]);
  const chosen = pages.items.filter(({ id }) => ticked.includes(id));

  /** An approval changes what the other proposals for that record stand beside. */
  function decided(done) {
    const rest = pages.items.filter((proposal) => !done.includes(proposal));
    if (rest.some(({ scope, key }) => done.some((other) => other.scope === scope && other.key === key))) pages.reload();
    else pages.edit((items) => items.filter((proposal) => !done.includes(proposal)));
    recountProposals();
  }
  const reload = () => (pages.reload(), recountProposals());
  const tick = ({ id }, on) => setTicked((ids) => (on ? [...ids, id] : ids.filter((other) => other !== id)));
  const decideChosen = (verb) => confirmMany(project, chosen, verb, decided, reload);
  const approvable = chosen.every(({ scope, stale }) => mayWrite(me, scope) && !stale);

  return html`
    <${Page}
      section=${t("Oversight")}
      title=${t("Review")}
      lead=${t("No agent sees a proposed change until you approve it. After 30 days it expires.")}
      actions=${html`
        <${Button} icon="refresh" onClick=${reload}>${t("Refresh")}<//>
      `}
    >
      <div class="card flush">
        ${
          mayChange(me) &&
          pages.items.length > 1 &&
          html`
            <div class="filters">
              <${Check}
                label=${t("Select all shown")}
                value=${chosen.length === pages.items.length}
                onValue=${(on) => setTicked(on ? pages.items.map(({ id }) => id) : [])}
              />
            </div>
          `
        }
        <ul class="proposals">
          ${pages.items.map(
            (proposal) => html`
              <${Proposal}
                key=${proposal.id}
                ticked=${chosen.includes(proposal)}
                ...${{ me, project, proposal, tick, decided, reload }}
              />
            `,
          )}
        </ul>
        ${
          pages.empty &&
          html`
            <${Empty}
              icon="check"
              title=${t("Nothing waits for review")}
              text=${t("Give an agent the access “Propose”, and its changes to shared records come here first.")}
            >
              <${LinkButton} href=${link("agents")}>${t("Go to agents")}<//>
            <//>
          `
        }
        <${More} pages=${pages} />
      </div>
      ${
        chosen.length > 0 &&
        html`
          <div class="bulk" role="group" aria-label=${t("Selected proposals")}>
            <span role="status">${t("Selected: {n}", { n: chosen.length })}</span>
            <${Button} kind="quiet" onClick=${() => setTicked([])}>${t("Clear selection")}<//>
            <${Button} onClick=${() => decideChosen("reject")}>${t("Reject selected")}<//>
            ${
              approvable
                ? html`
                    <${Button} kind="primary" onClick=${() => decideChosen("approve")}>${t("Approve selected")}<//>
                  `
                : html`
                    <span class="hint">${t("Those with a warning cannot be approved together.")}</span>
                  `
            }
          </div>
        `
      }
    <//>
  `;
}

function Proposal({ me, project, proposal, ticked, tick, decided, reload }) {
  const { key, scope, current, stale } = proposal;
  const action = useAction(t("Decide on “{key}”", { key }));
  const [editing, setEditing] = useState(false);
  const heading = useId();
  const approves = mayWrite(me, scope);

  async function decide(verb, request, edits) {
    // The version on show, so that a change nobody saw is not replaced.
    const body = verb === "approve" ? { expected_version: proposal.current_version, ...edits } : {};
    await admin("POST", inProject(project, "proposals", proposal.id, verb), { body, request });
    toast(verb === "approve" ? t("Approved “{key}”", { key }) : t("Rejected “{key}”", { key }));
    decided([proposal]);
    focusHeading();
  }
  const button = (verb, label, kind) => html`
    <${Button}
      kind=${`small ${kind}`}
      aria-label=${`${label}: ${key}`}
      busy=${action.busy}
      onClick=${() => action.run((request) => decide(verb, request))}
    >
      ${label}
    <//>
  `;

  return html`
    <li class=${ticked ? "selected" : null} aria-labelledby=${heading}>
      ${
        mayChange(me) &&
        html`
          <label class="tick">
            <input
              type="checkbox"
              aria-label=${`${t("Select")}: ${key}`}
              checked=${ticked}
              onChange=${(event) => tick(proposal, event.target.checked)}
            />
          </label>
        `
      }
      <div class="stack tight">
        <div class="row">
          <h2 id=${heading}><bdi class="key">${key}</bdi></h2>
          <${ScopeTag} scope=${scope} />
          <span class="hint">${kindName(proposal)}</span>
        </div>
        <div class="sides">
          <${Side} label=${t("Now")} fact=${current} absent=${t("There is no such record.")} />
          <${Side}
            label=${t("Proposed")}
            kind=${proposal.action === "delete" ? "del" : "ins"}
            fact=${proposal.action !== "delete" && { ...proposal, expires_at: proposal.fact_expires_at }}
            absent=${t("Delete the record.")}
          />
        </div>
        ${
          stale &&
          html`
            <${Notice} kind="warn">${t("The record has changed since the agent proposed this.")}<//>
          `
        }
        ${
          mayChange(me) &&
          !approves &&
          html`
            <${Notice} kind="warn">${t("Only an admin of the whole organization can approve this.")}<//>
          `
        }
        <div class="row spread">
          <div class="row hint">
            <span>${t("Agent {name}", { name: proposal.agent })}</span>
            <${Owner} fact=${proposal} />
            <${When} at=${proposal.created_at} />
          </div>
          <div class="row">
            ${mayChange(me) && button("reject", t("Reject"), "quiet")}
            ${
              approves &&
              proposal.action !== "delete" &&
              html`
                <${IconButton} icon="pencil" label=${t("Edit")} about=${key} onClick=${() => setEditing(true)} />
              `
            }
            ${approves && button("approve", stale ? t("Approve anyway") : t("Approve"), "primary")}
          </div>
        </div>
        <${ActionStatus} of=${action} retry=${() => (action.clear(), reload())} />
      </div>
      ${
        editing &&
        html`
          <${EditProposal}
            proposal=${proposal}
            approve=${(request, edits) => decide("approve", request, edits)}
            onClose=${() => setEditing(false)}
          />
        `
      }
    </li>
  `;
}

/** All that agents would read, since all of it is what an admin approves. */
function Side({ label, kind = "", fact, absent }) {
  const marks = fact && [
    fact.memory_type !== "semantic" && typeNames()[fact.memory_type],
    fact.source === "extracted" && t("Inferred by an agent"),
    fact.confidence < 1 && t("Confidence {n}", { n: fact.confidence }),
    fact.happened_at &&
      fact.happened_at !== fact.created_at &&
      `${t("Date of the event")}: ${fact.happened_at.slice(0, 10)}`,
    fact.expires_at && t("Expires {date}", { date: dateTime(fact.expires_at) }),
    fact.locked && t("Locked"),
  ];
  const notes = fact ? [fact.description, marks.filter(Boolean).join(" · ")].filter(Boolean) : [];
  return html`
    <div>
      <div class="hint">${label}</div>
      <${LongText}
        kind=${fact ? `${kind} ${isJson(fact) ? "mono" : ""}` : `${kind} muted`}
        text=${fact ? valueText(fact) : absent}
      />
      ${notes.map(
        (note) => html`
          <p class="hint" dir="auto">${note}</p>
        `,
      )}
    </div>
  `;
}

function EditProposal({ proposal, approve, onClose }) {
  const [value, setValue] = useState(valueText(proposal));
  const format = isJson(proposal) ? "json" : "text";
  return html`
    <${ActionDialog}
      title=${t("Edit “{key}” and approve", { key: proposal.key })}
      action=${t("Approve")}
      run=${(request) => approve(request, { value, value_format: format })}
      onClose=${onClose}
    >
      <${Field}
        name="value"
        kind=${format}
        label=${format === "json" ? t("Value, as JSON") : t("Value")}
        rows="6"
        required
        autofocus
        value=${value}
        onValue=${setValue}
      />
    <//>
  `;
}

function confirmMany(project, proposals, verb, decided, reload) {
  const n = proposals.length;
  const approving = verb === "approve";
  confirm({
    title: approving
      ? t("Approve {n} proposal?|Approve {n} proposals?", { n })
      : t("Reject {n} proposal?|Reject {n} proposals?", { n }),
    text: approving && t("Agents see these changes at once. The old values stay in each record's history."),
    final: !approving,
    danger: !approving,
    action: approving ? t("Approve") : t("Reject"),
    async run(request) {
      const oldestFirst = proposals.map(({ id }) => id).toReversed();
      const failures = [];
      try {
        for (let at = 0; at < n; at += BATCH) {
          const body = { ids: oldestFirst.slice(at, at + BATCH) };
          const { results } = await admin("POST", inProject(project, "proposals", verb), { body, request });
          failures.push(...results.filter(({ error }) => error));
        }
        if (failures.length) throw new ApiError(409, { ...failures[0].error, code: "some_undecided" });
      } catch (error) {
        reload();
        throw error;
      }
      decided(proposals);
      toast(approving ? t("Approved: {n}", { n }) : t("Rejected: {n}", { n }));
    },
  });
}
