// Messages of a conversation, wherever the console shows them.
import { dateTime, t } from "../lib/i18n.js";
import { html } from "../lib/view.js";
import { LongText } from "./facts.js";

/** `linkTo` gives the address of a message's conversation. The message `marked` is pointed out. */
export const Messages = ({ label, messages, linkTo, marked }) => html`
  <ol class="messages" aria-label=${label}>
    ${messages.map(
      (message) => html`
        <li key=${message.handle} class=${message.role} aria-current=${message.handle === marked ? "true" : null}>
          <p class="hint">
            ${message.role === "user" ? t("User") : t("Agent")}
            ${
              message.name &&
              html`
                ${" "}
                <bdi>${message.name}</bdi>
              `
            }
            ${` · ${dateTime(message.at)}`}
            ${
              linkTo &&
              html`
                ${" · "}
                <a href=${linkTo(message)}>${t("Open the conversation")}</a>
              `
            }
          </p>
          <${LongText} text=${message.text} />
        </li>
      `,
    )}
  </ol>
`;
