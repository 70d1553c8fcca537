// The parts that every page is built from.
import { explain } from "../lib/errors.js";
import { dateTime, recently, t } from "../lib/i18n.js";
import { html, shared, useId, useLayoutEffect } from "../lib/view.js";
import { Button } from "./controls.js";
import { Icon } from "./icons.js";

export const focusHeading = () => document.querySelector("h1")?.focus({ preventScroll: true });

export function Page({ section, title, lead, actions, children }) {
  useLayoutEffect(() => {
    document.title = `${title} · factkeep`;
  }, [title]);
  return html`
    <div class="page">
      <div class="page-head">
        <div>
          <p class="trail">
            ${section}
            <${Icon} name="chevron" />
            ${title}
          </p>
          <h1 tabindex="-1">${title}</h1>
          ${
            lead &&
            html`
              <p class="muted">${lead}</p>
            `
          }
        </div>
        <div class="row">${actions}</div>
      </div>
      ${children}
    </div>
  `;
}

export function Card({ title, lead, actions, children }) {
  const id = useId();
  return html`
    <section class="card stack" aria-labelledby=${id}>
      <div>
        <div class="row spread">
          <h2 id=${id}>${title}</h2>
          ${actions}
        </div>
        ${
          lead &&
          html`
            <p class="muted">${lead}</p>
          `
        }
      </div>
      ${children}
    </section>
  `;
}

export const Empty = ({ icon, title, text, children }) => html`
  <div class="empty">
    <span class="empty-icon"><${Icon} name=${icon} /></span>
    <h2>${title}</h2>
    ${
      text &&
      html`
        <p class="muted">${text}</p>
      `
    }
    ${children}
  </div>
`;

export const Notice = ({ kind = "", children, ...rest }) => html`
  <div class=${`notice ${kind}`} ...${rest}>
    <${Icon} name=${kind === "good" ? "check" : "alert"} />
    <div>${children}</div>
  </div>
`;

export function Failure({ error, retry, children }) {
  if (!error) return null;
  const { summary, detail } = explain(error);
  return html`
    <${Notice} kind="bad" role="alert">
      ${children}
      <p>${summary}</p>
      ${
        error.outcomeUnknown &&
        html`
          <p>${t("The request may have reached the service, so the change may still be made.")}</p>
        `
      }
      ${
        detail &&
        html`
          <p class="detail" lang="en">${detail}</p>
        `
      }
      ${
        retry &&
        html`
          <${Button} kind="small" onClick=${retry}>${t("Try again")}<//>
        `
      }
    <//>
  `;
}

export const Working = ({ children }) => html`
  <p class="working" role="status">
    <span class="spinner" />
    ${children ?? t("Loading…")}
  </p>
`;

/** Shows `children(data)` once a `useLoad` has its answer. */
export function Loaded({ from, children }) {
  if (from.error)
    return html`
      <${Failure} error=${from.error} retry=${from.reload} />
    `;
  return from.data === undefined
    ? html`
        <${Working} />
      `
    : children(from.data);
}

/** The foot of a `usePages` list: progress, a failure, or the way to the next page. */
export function More({ pages, working }) {
  if (pages.error)
    return html`
      <div class="more"><${Failure} error=${pages.error} retry=${pages.more} /></div>
    `;
  if (!pages.items.length)
    return (
      pages.loading &&
      html`
        <${Working}>${working}<//>
      `
    );
  if (!pages.cursor) return null;
  return html`
    <div class="more">
      <${Button} busy=${pages.loading} onClick=${pages.more}>
        ${pages.loading ? (working ?? t("Loading…")) : t("Show more")}
      <//>
    </div>
  `;
}

export const Table = ({ label, kind = "", columns, children }) => html`
  <table class=${kind} aria-label=${label}>
    <thead>
      <tr>
        ${columns.map(
          (column) => html`
            <th scope="col">${column}</th>
          `,
        )}
      </tr>
    </thead>
    <tbody>${children}</tbody>
  </table>
`;

const minute = shared(0);
setInterval(() => minute.set(minute.get() + 1), 60_000);

/** A time that keeps up with the clock, so a page left open does not go on saying "just now". */
export function When({ at }) {
  minute.use();
  return html`
    <time datetime=${at} title=${dateTime(at)}>${recently(at)}</time>
  `;
}
