// What floats above a page: dialogs, confirmations, the right-click menu and toasts.
import { dismissLate, hasOutlivingAction, lateFailures, useAction } from "../lib/action.js";
import { t } from "../lib/i18n.js";
import { html, shared, submit, useEffect, useId, useLayoutEffect, useRef, useState } from "../lib/view.js";
import { Button, Field, IconButton } from "./controls.js";
import { ActionStatus, Form } from "./forms.js";
import { Icon } from "./icons.js";
import { Failure, focusHeading, Notice } from "./layout.js";

/** Gives the focus back to `opener`, or to the page's heading when the opener has gone. */
function returnFocus(opener) {
  setTimeout(() => {
    if (document.activeElement !== document.body) return;
    opener.focus({ preventScroll: true });
    if (document.activeElement === document.body) focusHeading();
  });
}

/**
 * A modal Form. Escape only asks `onClose`, which may refuse, as it does over unsaved work. With no
 * `onClose`, only the dialog's own buttons close it. `action` is the `useAction` that it runs.
 */
export function Dialog({ title, kind = "", action, onClose, onSubmit, footer, children, ...rest }) {
  const dialog = useRef();
  const id = useId();
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element.showModal();
    return () => {
      element.close();
      returnFocus(opener);
    };
  }, []);
  const close = submit(() => onClose?.());
  function onKeyDown(event) {
    if (event.key === "Escape") close(event);
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
  }
  // A browser lets a page refuse Escape, or a phone's Back, only once in a row.
  const reopen = ({ target }) => target.isConnected && target.showModal();
  return html`
    <dialog
      ref=${dialog}
      class=${kind}
      aria-labelledby=${id}
      onKeyDown=${onKeyDown}
      onCancel=${close}
      onClose=${reopen}
      ...${rest}
    >
      <${Form} action=${action} onSubmit=${onSubmit}>
        <div class="dialog-head">
          <h2 id=${id}>${title}</h2>
          ${
            onClose &&
            html`
              <${IconButton} icon="close" label=${t("Close")} onClick=${onClose} />
            `
          }
        </div>
        <div class="dialog-body stack">${children}</div>
        ${
          footer &&
          html`
            <div class="dialog-foot">
              ${
                action &&
                html`
                  <${ActionStatus} of=${action} noCancel />
                `
              }
              ${footer}
            </div>
          `
        }
      <//>
    </dialog>
  `;
}

/**
 * A dialog with Cancel and one button, labelled `action`. It closes when `run(request)` succeeds, and
 * then calls `then(result)`: see `useAction`. While it waits, Cancel stops the wait.
 */
export function ActionDialog({ title, action, danger, ready = true, run, then, onClose, children, ...rest }) {
  const work = useAction(title);
  const close = work.busy ? work.cancel : onClose;
  const footer = html`
    <${Button} onClick=${close} autofocus=${danger}>${t("Cancel")}<//>
    <${Button} type="submit" kind=${danger ? "danger" : "primary"} busy=${work.busy} disabled=${!ready}>${action}<//>
  `;
  const start = () => ready && work.run(run, (result) => (onClose(), then?.(result)));
  return html`
    <${Dialog}
      kind="narrow"
      title=${title}
      action=${work}
      onClose=${close}
      footer=${footer}
      onSubmit=${start}
      ...${rest}
    >
      ${children}
    <//>
  `;
}

const question = shared(null);
let questionsAsked = 0;

/**
 * Asks before `run(request)`, in an ActionDialog. `text` is one or more paragraphs, which name the
 * target, and `details` any markup. `final` says that it cannot be undone, and `typed` is a name that
 * must be typed to go on.
 */
export const confirm = (asked) => question.set({ ...asked, key: ++questionsAsked });

function Confirmation({ text, details, final, typed, ...rest }) {
  const [answer, setAnswer] = useState("");
  const id = useId();
  return html`
    <${ActionDialog}
      role="alertdialog"
      aria-describedby=${id}
      danger
      ready=${!typed || answer.trim() === typed.trim()}
      onClose=${() => question.set(null)}
      ...${rest}
    >
      <div id=${id} class="stack">
        ${details}
        ${[text].flat().map(
          (line) =>
            line &&
            html`
              <p>${line}</p>
            `,
        )}
        ${
          final &&
          html`
            <${Notice} kind="warn">${final === true ? t("This cannot be undone.") : final}<//>
          `
        }
      </div>
      ${
        typed &&
        html`
          <${Field}
            label=${t("To confirm, type {name}", { name: typed })}
            autofocus
            value=${answer}
            onValue=${setAnswer}
          />
        `
      }
    <//>
  `;
}

const menu = shared(null);

/** Opens a menu of `{icon, label, run, kind?}` for a `contextmenu` event, which the Menu key sends too. */
export function openMenu(event, items) {
  event.preventDefault();
  menu.set({ x: event.clientX, y: event.clientY, items, opener: document.activeElement });
}

function Menu({ x, y, items, opener }) {
  const list = useRef();
  function close() {
    opener.focus({ preventScroll: true });
    menu.set(null);
  }
  useLayoutEffect(() => {
    const { style, offsetWidth, offsetHeight, firstElementChild } = list.current;
    style.left = `${Math.max(8, Math.min(x, innerWidth - offsetWidth - 8))}px`;
    style.top = `${Math.max(8, Math.min(y, innerHeight - offsetHeight - 8))}px`;
    firstElementChild.focus({ preventScroll: true });
    const outside = (event) => list.current.contains(event.target) || menu.set(null);
    const stop = new AbortController();
    for (const type of ["pointerdown", "wheel"]) document.addEventListener(type, outside, { signal: stop.signal });
    return () => stop.abort();
  }, [x, y, items]);
  function onKeyDown(event) {
    const buttons = [...list.current.children];
    const at = buttons.indexOf(document.activeElement);
    const next = { ArrowDown: (at + 1) % buttons.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next !== undefined) buttons.at(next).focus();
    else if (event.key === "Escape" || event.key === "Tab") close();
    else return;
    event.preventDefault();
  }
  return html`
    <div ref=${list} class="menu" role="menu" aria-label=${t("Actions")} onKeyDown=${onKeyDown}>
      ${items.map(
        ({ icon, label, kind, run }) => html`
          <button type="button" role="menuitem" tabindex="-1" class=${kind} onClick=${() => (close(), run())}>
            <${Icon} name=${icon} />
            ${label}
          </button>
        `,
      )}
    </div>
  `;
}

const message = shared(null);

/** Says that something was done. It may name a record, so it is not shown to whoever has signed in since. */
export const toast = (text) => hasOutlivingAction() || message.set({ text });

/** Stays until it is closed, on whichever page is open. */
function LateFailure({ failure }) {
  const { about, error, advice } = failure;
  const title = error?.outcomeUnknown
    ? t("This got no answer: {about}", { about })
    : t("This did not go through: {about}", { about });
  return html`
    <div class="late-failure">
      <${Failure} error=${error}>
        ${
          about &&
          html`
            <p><strong>${title}</strong></p>
          `
        }
      <//>
      ${
        advice &&
        html`
          <${Notice} kind="warn" role="alert">
            <p><strong>${about}</strong></p>
            <p>${advice}</p>
          <//>
        `
      }
      <${IconButton} icon="close" label=${t("Close")} about=${about} onClick=${() => dismissLate(failure)} />
    </div>
  `;
}

export const LateFailures = ({ children }) => html`
  <div class="toasts" role="status">
    ${lateFailures.use().map(
      (failure) => html`
        <${LateFailure} failure=${failure} />
      `,
    )}
    ${children}
  </div>
`;

export function Overlays() {
  const [asked, shownMenu, shown] = [question.use(), menu.use(), message.use()];
  useEffect(() => {
    const timer = shown && setTimeout(() => message.set(null), 4000);
    return () => clearTimeout(timer);
  }, [shown]);
  useEffect(() => {
    // A question about one page must not outlive it.
    const dismiss = () => [question, menu].forEach((overlay) => overlay.set(null));
    addEventListener("hashchange", dismiss);
    return () => (removeEventListener("hashchange", dismiss), dismiss(), message.set(null));
  }, []);
  return html`
    ${
      asked &&
      html`
        <${Confirmation} ...${asked} />
      `
    }
    ${
      shownMenu &&
      html`
        <${Menu} ...${shownMenu} />
      `
    }
    <${LateFailures}>
      ${
        shown &&
        html`
          <p class="toast">
            <${Icon} name="check" />
            ${shown.text}
          </p>
        `
      }
    <//>
  `;
}
