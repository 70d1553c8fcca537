// A user's conversations, the words behind an extracted fact, and the agent's settings for both.
import { admin, inProject, listAll, untilDone } from "../lib/api.js";
import { dateTime, t } from "../lib/i18n.js";
import { link } from "../lib/route.js";
import { html, useLayoutEffect, useLoad, useRef, useState } from "../lib/view.js";
import { Button, Check, Field } from "../ui/controls.js";
import { Icon } from "../ui/icons.js";
import { Card, Loaded, Notice } from "../ui/layout.js";
import { Messages } from "../ui/messages.js";
import { confirm, toast } from "../ui/overlays.js";
import { AdminOnly } from "../ui/roles.js";

const SHOWN_AT_ONCE = 20;

export const conversationLink = (user) => (message) =>
  link("user-data", { user, thread: message.thread, message: message.handle });

/** The service's pages are in no order of time, so all of them are read. */
export function useConversations(project, user) {
  const load = (signal) => listAll(inProject(project, "conversations"), "conversations", { query: { user }, signal });
  return useLoad(load, [project, user]);
}

/** `named` is the conversation, and the message in it, that a link has led to. */
export function Conversations({ project, user, all, named }) {
  const [shown, setShown] = useState(SHOWN_AT_ONCE);
  if (all.data?.length === 0) return null;

  function list(found) {
    const isNamed = ({ thread }) => thread === named.thread;
    const latestFirst = found.toSorted((a, b) => b.last_at.localeCompare(a.last_at));
    return html`
      <ul class="list" aria-label=${t("Conversations")}>
        ${latestFirst
          .filter((one, index) => index < shown || isNamed(one))
          .map(
            (one) => html`
              <${Conversation}
                key=${one.thread}
                project=${project}
                user=${user}
                summary=${one}
                named=${isNamed(one) && named}
                onDelete=${all.reload}
              />
            `,
          )}
      </ul>
      ${
        found.length > shown &&
        html`
          <${Button} onClick=${() => setShown(shown + SHOWN_AT_ONCE)}>${t("Show more")}<//>
        `
      }
    `;
  }
  return html`
    <${Card} title=${t("Conversations")}><${Loaded} from=${all}>${list}<//><//>
  `;
}

function Conversation({ project, user, summary, named, onDelete }) {
  const [open, setOpen] = useState(Boolean(named));
  const { thread } = summary;
  const size = t("{n} message|{n} messages", { n: summary.messages });
  const remove = () =>
    confirm({
      title: t("Delete the conversation “{thread}”?", { thread }),
      text: [`${user} · ${dateTime(summary.started_at)} · ${size}`, t("Records that were extracted from it stay.")],
      final: true,
      action: t("Delete"),
      async run(request) {
        const path = inProject(project, "conversations", "delete");
        const step = (request) => admin("POST", path, { body: { user, thread }, request });
        await untilDone(request, step).finally(onDelete);
        toast(t("The conversation is deleted."));
      },
    });
  return html`
    <li>
      <details open=${open} onToggle=${(event) => setOpen(event.target.open)}>
        <summary class="seen">
          <${Icon} name="chevron" />
          <div>
            <div class="key"><bdi>${thread}</bdi></div>
            <div class="note" dir="auto">${summary.opening}</div>
          </div>
          <div class="seen-marks hint">
            <span>${dateTime(summary.last_at)}</span>
            <span>${size}</span>
          </div>
        </summary>
        ${
          open &&
          html`
            <div class="seen-record stack tight">
              <${Transcript} ...${{ project, user, thread }} marked=${named?.message} />
              <${AdminOnly}>
                <div>
                  <${Button} kind="small destructive" icon="trash" onClick=${remove}>${t("Delete the conversation")}<//>
                </div>
              <//>
            </div>
          `
        }
      </details>
    </li>
  `;
}

function Transcript({ project, user, thread, marked }) {
  const path = inProject(project, "conversations", "messages");
  const said = useLoad((signal) => listAll(path, "messages", { query: { user, thread }, signal }), []);
  const box = useRef();
  useLayoutEffect(() => {
    box.current.querySelector("[aria-current]")?.scrollIntoView({ block: "center" });
  }, [said.data]);
  return html`
    <div ref=${box}>
      <${Loaded} from=${said}>
        ${(messages) => html`
          <${Messages} label=${t("Messages")} messages=${messages} marked=${marked} />
        `}
      <//>
    </div>
  `;
}

/** The messages that a fact was extracted from. */
export function CitedMessages({ project, fact }) {
  const load = (signal) => listAll(inProject(project, "facts", fact.id, "messages"), "messages", { signal });
  const cited = useLoad(load, [fact.id, fact.version]);
  const show = (messages) =>
    messages.length
      ? html`
          <${Messages} label=${t("Extracted from")} messages=${messages} linkTo=${conversationLink(fact.user)} />
          <p class="hint">${t("Deleting the record also deletes these messages.")}</p>
        `
      : html`
          <p class="muted">${t("The messages have been deleted, or have expired.")}</p>
        `;
  return html`
    <div class="stack tight">
      <h3>${t("Extracted from")}</h3>
      <${Loaded} from=${cited}>${show}<//>
    </div>
  `;
}

export function ConversationSettings({ agent, change }) {
  const days = [...new Set([7, 30, 90, 365, 1095, agent.conversation_days])].sort((a, b) => a - b);
  return html`
    <${Check}
      role="switch"
      label=${t("Remember conversations")}
      hint=${t("Records what is said, so that the agent can find it in later conversations.")}
      value=${agent.conversations}
      onValue=${(conversations) => change(() => ({ conversations }))}
    />
    ${
      agent.conversations &&
      agent.scopes.user !== "write" &&
      html`
        <${Notice} kind="warn">${t("Nothing is recorded until the agent may write the User scope.")}<//>
      `
    }
    ${
      agent.conversations &&
      html`
        <${Field}
          label=${t("Keep new messages")}
          options=${days.map((n) => [n, t("{n} day|{n} days", { n })])}
          value=${agent.conversation_days}
          onValue=${(n) => change(() => ({ conversation_days: Number(n) }))}
        />
      `
    }
  `;
}
