// The page and its filters live after the "#": any static host serves that, and no log records it.
import { t } from "./i18n.js";
import { shared, useLayoutEffect } from "./view.js";

function read() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { page: page || "memory", params: Object.fromEntries(new URLSearchParams(query)), state: history.state };
}

export const route = shared(read());

let unfinished = 0;
let closing = false;
export const mayLeave = () => !unfinished || confirm(t("Leave this page? What is unfinished here will be lost."));

addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
addEventListener("hashchange", (event) => {
  if (closing || mayLeave()) route.set(read());
  else history.pushState(route.get().state, "", event.oldURL);
  closing = false;
});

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

export function go(page, params, { replace = false, state = null } = {}) {
  const address = link(page, params);
  history[replace || address === location.hash ? "replaceState" : "pushState"](state, "", address);
  route.set(read());
}

/** Changes some parameters of the current page. */
export const setParams = (changes, options) => go(route.get().page, { ...route.get().params, ...changes }, options);

/** Opens a dialog that has an address, as a step that Back undoes. */
export const openOverlay = (params) => setParams(params, { state: "overlay" });

/** Takes that step back, so that none is left that leads nowhere. A dialog that a link opened has no step. */
export function closeOverlay(cleared) {
  if (history.state !== "overlay") return setParams(cleared, { replace: true });
  if (!closing) history.back();
  closing = true;
}
