// Which scopes a call reaches, by the agent's settings and the ids that come with it.
import { t } from "../lib/i18n.js";
import { html } from "../lib/view.js";
import { SCOPES } from "./facts.js";
import { Notice } from "./layout.js";

export const scopesOn = (agent) => SCOPES.filter((scope) => agent.scopes[scope]);

/** Where a write that names no scope lands. */
export const defaultScope = (agent) =>
  ["user", "thread", "project", "organization"].find((scope) => agent.scopes[scope]);

/** Says what keeps a call with these ids from a scope. */
export function Unreachable({ agent, user, thread }) {
  const causes = agent.memory_enabled
    ? [
        !scopesOn(agent).length && t("No scope is on, so this agent has no memory tools."),
        agent.scopes.user && !user && t("There is no user ID, so the User scope is out of reach."),
        agent.scopes.thread && !thread && t("There is no thread ID, so the Thread scope is out of reach."),
      ].filter(Boolean)
    : [t("This agent's memory is off.")];
  return (
    causes.length > 0 &&
    html`
      <${Notice} kind="warn" role="status">
        ${causes.map(
          (cause) => html`
            <p>${cause}</p>
          `,
        )}
      <//>
    `
  );
}

/** What the chosen scopes mean for the agent's users. */
export function ScopeAdvice({ agent }) {
  const { thread, user } = agent.scopes;
  if (!scopesOn(agent).length) {
    return html`
      <${Notice} kind="warn">${t("No scope is on, so this agent has no memory tools.")}<//>
    `;
  }
  const ids =
    thread && user
      ? t("Your application must send a user ID and a thread ID with each call.")
      : thread
        ? t("Your application must send a thread ID with each call.")
        : user && t("Your application must send a user ID with each call.");
  const lines = [
    !user && t("To remember a person from one conversation to the next, tick User."),
    agent.scopes[defaultScope(agent)] === "read" &&
      t("A save that names no scope is refused, because its default scope is read-only."),
    ids,
  ];
  return html`
    <${Notice}>
      ${lines.map(
        (line) =>
          line &&
          html`
            <p>${line}</p>
          `,
      )}
    <//>
  `;
}
