// A form puts each error at its field, in the console's language. The browser's own messages are in the browser's.
import { ApiError } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "../lib/view.js";
import { Button, FormError } from "./controls.js";
import { Failure, Working } from "./layout.js";

const SLOW_MS = 1500;

/** The first control that breaks its own `required`, `min`, `max` or `pattern`, as the service would report it. */
function firstInvalid(form) {
  for (const { name: field, validity, willValidate, required, value, min, max, type, dataset } of form.elements) {
    const problem = (reason, limit) => new ApiError(400, { field, reason, limit });
    if (!willValidate) continue;
    if (validity.badInput) return problem(type === "number" ? "not_number" : "not_time");
    if (required && !value.trim()) return problem("required");
    if (validity.valid) continue;
    if (validity.rangeUnderflow && type === "number") return problem("too_small", Number(min));
    if (validity.rangeOverflow && type === "number") return problem("too_big", Number(max));
    if (validity.stepMismatch && type === "number") return problem("not_whole");
    return problem(dataset.reason ?? (type === "datetime-local" ? "not_time" : "invalid"));
  }
}

/** An error of `action` whose `field` is the `name` of a Field inside is drawn at that field. */
export function Form({ action, onSubmit, children, ...rest }) {
  const [invalid, setInvalid] = useState();
  const error = invalid ?? action?.error;
  function submit(event) {
    event.preventDefault();
    event.stopPropagation();
    const found = firstInvalid(event.target);
    setInvalid(found);
    if (!found) onSubmit?.();
  }
  function onInput(event) {
    if (event.target.name !== error?.field) return;
    setInvalid(undefined);
    action?.clear();
  }
  return html`
    <form novalidate onSubmit=${submit} onInput=${onInput} ...${rest}>
      <${FormError.Provider} value=${error}>${children}<//>
    </form>
  `;
}

/**
 * How an action is going: its progress, a way to cancel it when it is slow, and any error that no
 * field shows. A dialog has a Cancel of its own, and passes `noCancel`.
 */
export function ActionStatus({ of: action, retry, noCancel }) {
  const { busy, progress, error } = action;
  const place = useRef();
  const [slow, setSlow] = useState(false);
  const [shown, setShown] = useState();
  useEffect(() => {
    const timer = busy && setTimeout(() => setSlow(true), SLOW_MS);
    return () => (clearTimeout(timer), setSlow(false));
  }, [busy]);
  useLayoutEffect(() => {
    const atField =
      error?.field && place.current.closest("form")?.elements.namedItem(error.field)?.matches?.(".field > *");
    setShown(atField ? undefined : error);
  }, [error]);
  useLayoutEffect(() => {
    if (shown) place.current.scrollIntoView({ block: "nearest" });
  }, [shown]);
  return html`
    <div ref=${place} class="action-status">
      <${Failure} error=${shown} retry=${retry} />
      ${
        busy &&
        (slow || progress) &&
        html`
          <div class="row">
            <${Working}>${progress ?? t("Waiting for the service…")}<//>
            ${
              !noCancel &&
              html`
                <${Button} kind="small" onClick=${action.cancel}>${t("Cancel")}<//>
              `
            }
          </div>
        `
      }
    </div>
  `;
}
