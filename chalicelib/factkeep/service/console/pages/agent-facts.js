// The facts that one agent is given for one user and thread.
import { asAgent } from "../lib/api.js";
import { useAction } from "../lib/action.js";
import { dateTime, t } from "../lib/i18n.js";
import { parseToolReply } from "../lib/json.js";
import { factByKey } from "../lib/lookups.js";
import { link } from "../lib/route.js";
import { html, useLoad, useState } from "../lib/view.js";
import { Button, LinkButton } from "../ui/controls.js";
import { authorName, KeyAndNote, LongText, ScopeTag, ValuePreview, valueText } from "../ui/facts.js";
import { ActionStatus } from "../ui/forms.js";
import { Icon } from "../ui/icons.js";
import { Card, Loaded, Notice, When } from "../ui/layout.js";
import { Messages } from "../ui/messages.js";
import { conversationLink } from "./conversations.js";

export function Facts({ who, query }) {
  const list = async (cursor, signal) =>
    parseToolReply(
      await asAgent(who, "POST", "tools/list_memories", { body: { query: query || null, cursor }, signal }),
    );
  const first = useLoad((signal) => list(null, signal), []);
  const [later, setLater] = useState([]);
  const work = useAction(t("Show more"));
  function show(reply) {
    const facts = [reply, ...later].flatMap((page) => page.facts);
    const cursor = (later.at(-1) ?? reply).next_cursor;
    const more = () =>
      work.run(
        () => list(cursor),
        (page) => setLater([...later, page]),
      );
    return html`
      ${
        reply.search === "keywords" &&
        html`
          <${Notice}>${t("Search by meaning is not available now, so this matched words only.")}<//>
        `
      }
      ${
        reply.search !== "keywords" &&
        reply.pending > 0 &&
        html`
          <${Notice}>${t("Not yet searchable by meaning: {n}. These are matched by words.", { n: reply.pending })}<//>
        `
      }
      ${
        reply.note &&
        html`
          <p class="hint" lang="en">${reply.note}</p>
        `
      }
      ${
        facts.length > 0 &&
        html`
          <ul class="list scrolls" aria-label=${t("Facts")}>
            ${facts.map(
              (fact) => html`
                <${Seen} who=${who} fact=${fact} />
              `,
            )}
          </ul>
        `
      }
      ${
        !facts.length &&
        !cursor &&
        !reply.messages?.length &&
        html`
          <p class="muted">${query ? t("Nothing found") : t("The agent sees no facts here.")}</p>
        `
      }
      <${ActionStatus} of=${work} />
      ${
        cursor &&
        html`
          <${Button} busy=${work.busy} onClick=${more}>${t("Show more")}<//>
        `
      }
      ${
        reply.messages?.length > 0 &&
        html`
          <h3>${t("Past messages")}</h3>
          <${Messages} label=${t("Past messages")} messages=${reply.messages} linkTo=${conversationLink(who.user)} />
        `
      }
    `;
  }
  return html`
    <${Card} title=${t("Facts")} lead=${query && t("The most relevant first.")}><${Loaded} from=${first}>${show}<//><//>
  `;
}

function Seen({ who, fact }) {
  const [open, setOpen] = useState(false);
  return html`
    <li>
      <details onToggle=${(event) => setOpen(event.target.open)}>
        <summary class="seen">
          <${Icon} name="chevron" />
          <div>
            <${KeyAndNote} fact=${fact} />
            ${
              !open &&
              html`
                <${ValuePreview} fact=${fact} />
              `
            }
          </div>
          <div class="seen-marks">
            <${ScopeTag} scope=${fact.scope} />
            ${
              fact.weak &&
              html`
                <span class="tag" title=${t("It may have nothing to do with the message, and the agent is told so.")}>
                  ${t("Weak match")}
                </span>
              `
            }
            <span class="hint"><${When} at=${fact.updated_at} /></span>
          </div>
        </summary>
        ${
          open &&
          html`
            <${Record} who=${who} seen=${fact} />
          `
        }
      </details>
    </li>
  `;
}

/** An agent is told neither a fact's author nor its id, and sees only the start of a long value. */
function Record({ who, seen }) {
  const record = useLoad((signal) => factByKey(who, seen, signal), []);
  const show = (fact) =>
    fact
      ? html`
          <${LongText} text=${valueText(fact)} />
          <div class="row spread">
            <span class="hint">
              ${[dateTime(fact.updated_at), authorName(fact.updated_by)].filter(Boolean).join(" · ")}
            </span>
            <${LinkButton} kind="small" icon="memory" href=${link("memory", { user: fact.user, edit: fact.id })}>
              ${t("Open the record")}
            <//>
          </div>
        `
      : html`
          <p class="muted">${t("This record no longer exists. It was deleted, or it expired.")}</p>
        `;
  return html`
    <div class="seen-record stack tight"><${Loaded} from=${record}>${show}<//></div>
  `;
}
