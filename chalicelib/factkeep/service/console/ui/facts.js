// How a fact and its parts are named and drawn.
import { dateTime, t } from "../lib/i18n.js";
import { indent, oneLine } from "../lib/json.js";
import { html } from "../lib/view.js";
import { Icon } from "./icons.js";
import { When } from "./layout.js";

export const SCOPES = ["thread", "user", "project", "organization"];
const PREVIEW = 300;
const LONGEST_INDENTED = 20_000;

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

/** Shared facts can be restored after they are deleted. The others are forgotten. */
export const isShared = (scope) => scope === "project" || scope === "organization";

/** The admin of one project only reads the organization's facts. */
export const mayWrite = (me, scope) => !me.project || scope !== "organization";

export const typeNames = () => ({ semantic: t("Fact"), episodic: t("Event"), procedural: t("Rule") });

export const sourceName = (source) =>
  ({
    explicit: t("Told to an agent"),
    extracted: t("Inferred by an agent"),
    manual: t("Entered by an admin"),
    system: t("Loaded by a program"),
  })[source];

export function authorName(author) {
  if (!author) return "";
  if (author.role === "agent") return t("Agent {name}", { name: author.agent });
  return author.name ? t("{name} (admin)", { name: author.name }) : t("Admin");
}

export const LastChange = ({ fact }) => html`
  <${When} at=${fact.updated_at} />
  <div class="author" title=${authorName(fact.updated_by)}>${authorName(fact.updated_by)}</div>
`;

export const isJson = (fact) => fact.value_json != null;

/** The whole value, to read or edit. Huge JSON stays on one line: a browser chokes on so many. */
export function valueText(fact) {
  if (!isJson(fact)) return fact.value;
  return fact.value_json.length > LONGEST_INDENTED ? fact.value_json : indent(fact.value_json);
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

const comparable = (fact) => [
  ["value", t("Value"), valueText(fact)],
  ["format", t("Value format"), isJson(fact) ? "JSON" : t("Text")],
  ["description", t("Description"), fact.description ?? ""],
  ["type", t("Type"), typeNames()[fact.memory_type]],
  ["confidence", t("Confidence"), String(fact.confidence)],
  ["expiry", t("Expires"), fact.expires_at ? dateTime(fact.expires_at) : t("Never")],
  ["lock", t("Locked"), fact.locked ? t("Yes") : t("No")],
];

/** Two versions of a fact side by side: `{name, label, was, now}` for each part that can change. */
export function compare(before, after) {
  const old = comparable(before);
  return comparable(after).map(([name, label, now], at) => ({ name, label, was: old[at][2], now }));
}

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
