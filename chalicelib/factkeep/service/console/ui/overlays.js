// What floats above a page: dialogs, confirmations, the right-click menu and toasts.
import { t } from "../lib/i18n.js";
import { html, shared, submit, useAction, useEffect, useId, useLayoutEffect, useRef, useState } from "../lib/view.js";
import { Button, Field, IconButton } from "./controls.js";
import { Icon } from "./icons.js";
import { Failure, focusHeading, Notice, Working } from "./layout.js";

/** Gives the focus back to `opener`, or to the page's heading when the opener has gone. */
function returnFocus(opener) {
  setTimeout(() => {
    if (document.activeElement !== document.body) return;
    opener.focus();
    if (document.activeElement === document.body) focusHeading();
  });
}

/** A modal form. Escape only asks `onClose`, which may refuse, as it does over unsaved work. */
export function Dialog({ title, kind = "", onClose, onSubmit = () => {}, footer, children, ...rest }) {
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
  function onKeyDown(event) {
    if (event.key === "Escape") submit(onClose)(event);
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
  }
  return html`
    <dialog
      ref=${dialog}
      class=${kind}
      aria-labelledby=${id}
      onKeyDown=${onKeyDown}
      onCancel=${submit(onClose)}
      ...${rest}
    >
      <form onSubmit=${submit(onSubmit)}>
        <div class="dialog-head">
          <h2 id=${id}>${title}</h2>
          <${IconButton} icon="close" label=${t("Close")} onClick=${onClose} />
        </div>
        <div class="dialog-body stack">${children}</div>
        ${
          footer &&
          html`
            <div class="dialog-foot">${footer}</div>
          `
        }
      </form>
    </dialog>
  `;
}

/** A dialog with Cancel and one action, which closes when `run` succeeds and shows why when it fails. */
export function ActionDialog({ action, danger, ready = true, run, onClose, children, ...rest }) {
  const work = useAction();
  const close = () => work.busy || onClose();
  const footer = html`
    <${Button} onClick=${close} autofocus=${danger}>${t("Cancel")}<//>
    <${Button} type="submit" kind=${danger ? "danger" : "primary"} busy=${work.busy} disabled=${!ready}>${action}<//>
  `;
  return html`
    <${Dialog}
      kind="narrow"
      onClose=${close}
      footer=${footer}
      onSubmit=${() => ready && work.run(() => run().then(onClose))}
      ...${rest}
    >
      ${children}
      <${Failure} error=${work.error} />
    <//>
  `;
}

const question = shared(null);

/**
 * Asks before `run(report)`. `final` says that it cannot be undone, `typed` is a name that must be
 * typed to go on, and `report(text)` shows the progress of a long job.
 */
export const confirm = question.set;

function Confirmation({ title, text, action, final, typed, run }) {
  const [answer, setAnswer] = useState("");
  const [progress, report] = useState(null);
  const id = useId();
  async function start() {
    try {
      await run(report);
    } finally {
      report(null);
    }
  }
  return html`
    <${ActionDialog}
      role="alertdialog"
      aria-describedby=${id}
      title=${title}
      action=${action}
      danger
      ready=${!typed || answer === typed}
      run=${start}
      onClose=${() => question.set(null)}
    >
      <div id=${id} class="stack">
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
      ${
        progress &&
        html`
          <${Working}>${progress}<//>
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

/** Says that something was done. */
export const toast = (text) => message.set({ text });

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
    return () => (removeEventListener("hashchange", dismiss), dismiss());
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
    <div class="toasts" role="status">
      ${
        shown &&
        html`
          <p class="toast">
            <${Icon} name="check" />
            ${shown.text}
          </p>
        `
      }
    </div>
  `;
}
