// How many proposals wait in the current project, for the menu.
import { admin, inProject } from "./api.js";
import { shared, useEffect, useLoad } from "./view.js";

const REFRESH_MS = 60_000;
const changes = shared(0);

export const recountProposals = () => changes.set(changes.get() + 1);

/** It is asked again on each page, after each decision, and every minute while the tab is on show. */
export function useReviewCount(project, page) {
  const count = useLoad(
    async (signal) => (project ? (await admin("GET", inProject(project, "proposals", "count"), { signal })).count : 0),
    [project],
  );
  const round = changes.use();
  useEffect(() => {
    if (count.data !== undefined || count.error) count.reload();
    const timer = setInterval(() => document.hidden || count.reload(), REFRESH_MS);
    return () => clearInterval(timer);
  }, [page, round]);
  return count.data ?? 0;
}
