// The page and its filters live after the "#": any static host serves that, and no log records it.
import { shared } from "./view.js";

function read() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  return { page: page || "memory", params: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = shared(read());
addEventListener("hashchange", () => route.set(read()));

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
