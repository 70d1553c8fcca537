// How a fact and its parts are named and drawn.
import { isJson } from "../lib/drafts.js";
import { dateTime, t } from "../lib/i18n.js";
import { oneLine } from "../lib/json.js";
import { html } from "../lib/view.js";
import { Icon } from "./icons.js";
import { When } from "./layout.js";
import { mayChange } from "./roles.js";

export { isShared, valueText } from "../lib/drafts.js";

export const SCOPES = ["thread", "user", "project", "organization"];
const PREVIEW = 300;

export const scopeName = (scope) =>
  ({ thread: t("Thread"), user: t("User"), project: t("Project"), organization: t("Organization") })[scope];

export const scopeHint = (scope) =>
  ({
    thread: t("One conversation."),
    user: t("Every conversation of one user."),
    project: t("Every agent and user of this project."),
    organization: t("Every project."),
  })[scope];

export const scopeOptions = (scopes = SCOPES) => scopes.map((scope) => [scope, scopeName(scope)]);

/** The admin of one project only reads the organization's facts. */
export const mayWrite = (me, scope) => mayChange(me) && (!me.project || scope !== "organization");

export const typeNames = () => ({ semantic: t("Fact"), episodic: t("Event"), procedural: t("Rule") });

export const sourceName = (source) =>
  ({
    explicit: t("Told to an agent"),
    extracted: t("Inferred by an agent"),
    manual: t("Entered by an admin"),
    system: t("Loaded by a program"),
  })[source];

/** A key with no name is known by the start of its id, as the list of keys shows it. */
const adminName = ({ name, key_id }) =>
  name ? t("{name} (admin)", { name }) : key_id ? t("Admin, key {id}", { id: key_id.slice(0, 8) }) : t("Admin");

export function authorName(author) {
  if (!author) return "";
  if (author.role !== "agent") return adminName(author);
  const { agent: name, user, key_id, approved_by } = author;
  return [
    user ? t("Agent {name}, for {user}", { name, user }) : t("Agent {name}", { name }),
    key_id && t("run by the admin key {id}", { id: key_id.slice(0, 8) }),
    approved_by && t("approved by {admin}", { admin: adminName(approved_by) }),
  ]
    .filter(Boolean)
    .join(", ");
}

export function LastChange({ fact }) {
  const author = fact.updated_by;
  // The row names the fact's own user already.
  const short = author?.user === fact.user ? { ...author, user: null } : author;
  return html`
    <${When} at=${fact.updated_at} />
    <div class="author" title=${authorName(author)}>${authorName(short)}</div>
  `;
}

export const ScopeTag = ({ scope, children }) => html`
  <span class=${`tag ${scope}`}>${scopeName(scope)}${children}</span>
`;

/** Whose fact it is. With `userLink`, the user leads to that address. */
export function Owner({ fact, userLink }) {
  const user = html`
    <${Icon} name="user" />
    <bdi>${fact.user}</bdi>
  `;
  const title = `${t("User")}: ${fact.user}`;
  return html`
    ${
      fact.user &&
      html`
        <${userLink ? "a" : "span"} class="owner" href=${userLink} title=${title}>${user}<//>
      `
    }
    ${
      fact.thread &&
      html`
        <span class="owner" title=${`${t("Thread")}: ${fact.thread}`}>
          <${Icon} name="thread" />
          <bdi>${fact.thread}</bdi>
        </span>
      `
    }
  `;
}

/** The start of a value. It may be 256 KB long, so the rest stays out of the page. */
export function ValuePreview({ fact }) {
  const whole = fact.value_json ?? fact.value;
  if (whole === "")
    return html`
      <span class="muted">${t("(empty)")}</span>
    `;
  const short = isJson(fact) && whole.length <= PREVIEW ? oneLine(whole) : whole.slice(0, PREVIEW);
  const cut = whole.length > PREVIEW || fact.truncated;
  return html`
    <div class=${isJson(fact) ? "value mono" : "value"} dir="auto">${short}${cut && "…"}</div>
  `;
}

export function KeyAndNote({ fact }) {
  const mark = (icon, label) => html`
    <span class="mark" role="img" title=${label} aria-label=${label}><${Icon} name=${icon} /></span>
  `;
  return html`
    <bdi class="key">${fact.key}</bdi>
    ${fact.locked && mark("lock", t("Locked: agents cannot change or delete it"))}
    ${fact.expires_at && mark("clock", t("Expires {date}", { date: dateTime(fact.expires_at) }))}
    ${
      fact.description &&
      html`
        <div class="note" dir="auto">${fact.description}</div>
      `
    }
  `;
}

/** A fact as a confirmation shows it: whose it is, and what it says. */
export const FactSummary = ({ fact }) => html`
  <div class="fact-summary">
    <div class="row">
      <${ScopeTag} scope=${fact.scope} />
      <${Owner} fact=${fact} />
    </div>
    <bdi class="key">${fact.key}</bdi>
    <${ValuePreview} fact=${fact} />
  </div>
`;

/** A text of any length, which scrolls by keyboard when it is long. */
export const LongText = ({ kind = "", text, children }) => html`
  <div class=${`long-text ${kind}`} dir="auto" tabindex=${text.length > 200 || text.includes("\n") ? 0 : null}>
    ${
      text === ""
        ? html`
            <span class="muted">${t("(empty)")}</span>
          `
        : (children ?? text)
    }
  </div>
`;
