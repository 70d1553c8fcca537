// The page and its filters live after the "#": any static host serves that, and no log records it.
import { t } from "./i18n.js";
import { shared, useLayoutEffect } from "./view.js";

function read() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { page: page || "memory", params: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = shared(read());

let unfinished = 0;
export const mayLeave = () => !unfinished || confirm(t("Leave this page? What is unfinished here will be lost."));

addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
addEventListener("hashchange", (event) => (mayLeave() ? route.set(read()) : history.pushState(null, "", event.oldURL)));

/** While `active`, going back, following a link or closing the tab asks first. */
export function useLeaveWarning(active) {
  useLayoutEffect(() => {
    unfinished += active ? 1 : 0;
    return () => (unfinished -= active ? 1 : 0);
  }, [active]);
}

/** "?a=1" for the parameters that have a value. */
export function queryString(params = {}) {
  const pairs = Object.entries(params).filter(([, value]) => value);
  return pairs.length ? `?${pairs.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&")}` : "";
}

/** The address of a page, in the current project unless `params` names another. */
export const link = (page, params) => `#/${page}${queryString({ project: route.get().params.project, ...params })}`;

export function go(page, params, { replace = false } = {}) {
  const address = link(page, params);
  history[replace || address === location.hash ? "replaceState" : "pushState"](null, "", address);
  route.set(read());
}

/** Changes some parameters of the current page. */
export const setParams = (changes, options) => go(route.get().page, { ...route.get().params, ...changes }, options);
