// The one way to run something that a person asked for, such as a save or a deletion.
import { ApiError, randomId, session } from "./api.js";
import { shared, useLayoutEffect, useRef, useState } from "./view.js";

/** `{about, error}` for each action that failed after its page had gone, or `{about, advice}` if that stopped it. */
export const lateFailures = shared([]);

// It names a record, so it must not wait for whoever signs in next.
const addLate = (failure) => session.get() && lateFailures.set([...lateFailures.get(), failure]);

export const reportLateFailure = (about, error) => addLate({ about, error });

export const reportUnfinished = (about, advice) => addLate({ about, advice });

/**
 * Runs one action at a time. `about` names it in a failure that comes after its page was left.
 *
 *     const action = useAction(t("Save “{key}”", { key }));
 *     action.run((request) => admin("PATCH", path, { body, request }), onClose);
 *
 * `work` always runs to its end, so it is the place for a toast, or for correcting a list.
 * `then(result)` runs only while the component is on screen, so it is the place to close or navigate.
 *
 * `request` goes to each call that writes, which makes a retry of that call safe. It also has
 * `report(text)`, to show progress, and `retry`: whether an earlier try may have taken effect.
 */
export function useAction(about) {
  const [state, setState] = useState({});
  const own = useRef({ idempotencyKey: randomId(), retry: false, waiting: false, latest: null, gone: false }).current;
  useLayoutEffect(() => () => (own.gone = true), []);

  function settle(error) {
    own.waiting = false;
    own.retry ||= Boolean(error?.outcomeUnknown);
    setState({ error });
  }

  async function run(work, then) {
    if (own.waiting) return;
    const stop = (own.latest = new AbortController());
    const report = (progress) => stop.signal.aborted || setState({ busy: true, progress });
    own.waiting = true;
    setState({ busy: true });
    let result;
    try {
      result = await work({ idempotencyKey: own.idempotencyKey, retry: own.retry, cancelled: stop.signal, report });
    } catch (error) {
      if (error.name === "AbortError" || own.latest !== stop) return;
      return own.gone ? reportLateFailure(about, error) : settle(error);
    }
    if (own.gone || own.latest !== stop) return;
    Object.assign(own, { idempotencyKey: randomId(), retry: false });
    settle();
    then?.(result);
  }

  /** Sends nothing more. What is sent already cannot be called back, so its reply still counts. */
  function cancel() {
    if (!own.waiting) return;
    own.latest.abort();
    settle(new ApiError(0, { code: "cancelled", outcomeUnknown: true }));
  }

  return {
    ...state,
    outcomeUnknown: own.retry,
    run,
    cancel,
    clear: () => setState((old) => ({ ...old, error: null })),
  };
}
