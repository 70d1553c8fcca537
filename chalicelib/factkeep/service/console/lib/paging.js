import { admin } from "./api.js";
import { useLayoutEffect, useRef, useState } from "./view.js";

const PAGE = 50;
const START = { items: [], cursor: null, loading: true, error: null };

/**
 * A collection, read a page at a time. The service may answer a long search with a short or empty
 * page and a cursor, so `loading` stays true until it has found something or nothing is left.
 */
export function usePages(path, field, query = {}) {
  const asked = JSON.stringify([path, query]);
  const [state, setState] = useState(START);
  const stop = useRef();

  async function read(cursor) {
    stop.current?.abort();
    const { signal } = (stop.current = new AbortController());
    setState((old) => ({ ...(cursor ? old : START), asked, loading: true, error: null }));
    try {
      for (let loading = true; loading;) {
        const page = await admin("GET", path, { query: { ...query, limit: PAGE, cursor }, signal });
        if (signal.aborted) return;
        cursor = page.next_cursor;
        loading = !page[field].length && Boolean(cursor);
        setState((old) => ({ ...old, items: [...old.items, ...page[field]], cursor, loading }));
      }
    } catch (error) {
      if (!signal.aborted) setState((old) => ({ ...old, loading: false, error }));
    }
  }

  useLayoutEffect(() => {
    read(null);
    return () => stop.current.abort();
  }, [asked]);

  const current = state.asked === asked ? state : START;
  const bare = !current.items.length && !current.loading && !current.error;
  useLayoutEffect(() => {
    // Every row on show was deleted, but more are left.
    if (bare && current.cursor) read(current.cursor);
  });
  return {
    ...current,
    empty: bare && !current.cursor,
    more: () => current.loading || read(current.cursor),
    reload: () => read(null),
    // The service's index may lag behind a write, so the list is corrected here and not read again.
    edit: (change) => setState((old) => ({ ...old, items: change(old.items) })),
  };
}
