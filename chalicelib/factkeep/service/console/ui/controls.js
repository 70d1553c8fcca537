// Buttons and form controls. Each control reports through `onValue` and carries its own label.
import { explain } from "../lib/errors.js";
import { t } from "../lib/i18n.js";
import { createContext, html, useContext, useEffect, useId, useLayoutEffect, useState } from "../lib/view.js";
import { Icon } from "./icons.js";

/** A busy button ignores clicks but is not disabled, which would throw the keyboard's focus away. */
export function Button({ kind = "", icon, busy, onClick, children, ...rest }) {
  const click = busy ? (event) => event.preventDefault() : onClick;
  return html`
    <button type="button" class=${`button ${kind}`} aria-disabled=${busy || null} onClick=${click} ...${rest}>
      ${
        busy
          ? html`
              <span class="spinner" />
            `
          : icon &&
            html`
              <${Icon} name=${icon} />
            `
      }${children}
    </button>
  `;
}

export const LinkButton = ({ kind = "", icon, href, children }) => html`
  <a class=${`button ${kind}`} href=${href}>
    ${
      icon &&
      html`
        <${Icon} name=${icon} />
      `
    }${children}
  </a>
`;

/** `about` tells one row's button from the next for a screen reader. */
export function IconButton({ icon, label, about, kind = "", ...rest }) {
  const name = about ? `${label}: ${about}` : label;
  return html`
    <button type="button" class=${`icon-button ${kind}`} title=${label} aria-label=${name} ...${rest}>
      <${Icon} name=${icon} />
    </button>
  `;
}

/** The error of the Form around a field. */
export const FormError = createContext();

function reveal(control) {
  control.closest("details")?.setAttribute("open", "");
  control.focus({ preventScroll: true });
  control.parentElement.scrollIntoView({ block: "nearest" });
}

/** An input, a textarea when it has `rows`, or a select when it has `options` as `[value, label]` pairs. */
export function Field({ label, hint, hideLabel, options, onValue, kind = "", ...rest }) {
  const id = useId();
  const report = (event) => onValue?.(event.target.value);
  const name = rest.name ?? id;
  const formError = useContext(FormError);
  const error = formError?.field === name ? formError : null;
  useLayoutEffect(() => {
    if (error) reveal(document.getElementById(id));
  }, [error]);
  const described = [error && `${id}-error`, hint && `${id}-hint`].filter(Boolean).join(" ") || null;
  const props = { id, name, "aria-describedby": described, ...rest, ...(error && { "aria-invalid": true }) };
  const control = options
    ? html`
        <select ...${props} onChange=${report}>
          ${options.map(
            ([value, text]) => html`
              <option key=${value} value=${value}>${text}</option>
            `,
          )}
        </select>
      `
    : html`
        <${rest.rows ? "textarea" : "input"} autocomplete="off" ...${props} onInput=${report} />
      `;
  return html`
    <div class=${`field ${kind}`}>
      <label for=${id} class=${hideLabel ? "visually-hidden" : null}>${label}</label>
      ${control}
      ${
        error &&
        html`
          <div class="field-error" id=${`${id}-error`} role="alert">${explain(error).summary}</div>
        `
      }
      ${
        hint &&
        html`
          <div class="hint" id=${`${id}-hint`}>${hint}</div>
        `
      }
    </div>
  `;
}

/** The id of a new project or agent. It lets pasted spaces pass, so read it with `trimId`. */
export function IdField({ taken, ...rest }) {
  const clash = taken.includes(trimId(rest.value));
  return html`
    <${Field}
      label=${t("ID")}
      required
      autofocus
      name="id"
      data-reason="not_id"
      maxlength="64"
      pattern=${"[\\s\\u200b]*[a-z0-9_\\-]+[\\s\\u200b]*"}
      autocapitalize="off"
      aria-invalid=${clash}
      hint=${clash ? t("This ID is taken.") : t("Lower-case Latin letters, digits, “-” and “_”. It cannot change later.")}
      ...${rest}
    />
  `;
}

/** A user's or thread's id without the spaces, visible or not, that come with a paste. A `known` id stays as it is. */
export const trimId = (id = "", known) => (id === known ? id : id.replace(/^[\s\u200b]+|[\s\u200b]+$/g, ""));

/** A checkbox, or with role="switch" a switch. */
export function Check({ label, hint, value, onValue, ...rest }) {
  const id = useId();
  return html`
    <div class="check">
      <input
        id=${id}
        type="checkbox"
        checked=${Boolean(value)}
        aria-describedby=${hint ? `${id}-hint` : null}
        onChange=${(event) => onValue(event.target.checked)}
        ...${rest}
      />
      <div>
        <label for=${id}>${label}</label>
        ${
          hint &&
          html`
            <div class="hint" id=${`${id}-hint`}>${hint}</div>
          `
        }
      </div>
    </div>
  `;
}

/** Radio buttons drawn as one strip. An option is `[value, label, disabled?]`. */
export function Choice({ label, options, value, onValue }) {
  const name = useId();
  return html`
    <div class="choice" role="radiogroup" aria-label=${label}>
      ${options.map(
        ([option, text, disabled]) => html`
          <label key=${option}>
            <input
              type="radio"
              name=${name}
              checked=${option === value}
              disabled=${disabled}
              onChange=${() => onValue(option)}
            />
            <span>${text}</span>
          </label>
        `,
      )}
    </div>
  `;
}

export const Section = ({ title, children, ...rest }) => html`
  <details class="section" ...${rest}>
    <summary>
      <${Icon} name="chevron" />
      ${title}
    </summary>
    <div class="stack">${children}</div>
  </details>
`;

/** Text to read or copy exactly as it stands. */
export function Code({ label, text }) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = copied && setTimeout(() => setCopied(false), 2000);
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(true));
  // Browsers offer the clipboard only over HTTPS and on localhost.
  return html`
    <div class="code">
      <pre tabindex="0" role="group" aria-label=${label}>${text}</pre>
      ${
        navigator.clipboard &&
        html`
          <${IconButton} icon=${copied ? "check" : "copy"} label=${t("Copy")} about=${label} onClick=${copy} />
        `
      }
      <span class="visually-hidden" role="status">${copied && t("Copied")}</span>
    </div>
  `;
}
