// The one way to run something that a person asked for, such as a save or a deletion.
import { ApiError, randomId, session, writesSoFar } from "./api.js";
import { t } from "./i18n.js";
import { shared, useLayoutEffect, useRef, useState } from "./view.js";

/** `{about, error}` for each action that failed after its page had gone, or `{about, advice}` for one left unfinished. */
export const lateFailures = shared([]);

// A failure may name a record, so it must not wait for whoever signs in next.
session.listen(() => lateFailures.set(lateFailures.get().filter(({ advice, named }) => advice && !named)));

export const dismissLate = (failure) => lateFailures.set(lateFailures.get().filter((other) => other !== failure));

function addLate(failure) {
  lateFailures.set([...lateFailures.get(), failure]);
  return failure;
}

/** It outlasts a sign-out, unless it is `named`: one that holds the name of a record, a user or a file. */
export const reportUnfinished = (about, advice, { named } = {}) => addLate({ about, advice, named });

const outliving = new Set();

/** Whether an action of an earlier session still runs. */
export const hasOutlivingAction = () => outliving.size > 0;

/**
 * Says what became of an action if the session ends under it: at once, and again when that is known.
 * Call the result when the action ends. It returns whether the session has ended.
 */
function watchSession(stop, triedBefore) {
  const writesBefore = writesSoFar.get();
  let notice;
  function say(advice) {
    dismissLate(notice);
    notice = reportUnfinished(t("You were signed out while an action was under way."), advice);
  }
  const unlisten = session.listen(() => {
    if (session.get()) return;
    unlisten();
    // Its next request must not go out with the key of whoever signs in next.
    stop.abort();
    outliving.add(stop);
    say(t("It may have been carried out, wholly or in part. Check before you repeat it."));
  });
  return (succeeded) => {
    unlisten();
    if (!outliving.delete(stop)) return false;
    if (succeeded) say(t("It was carried out."));
    else if (!triedBefore && writesSoFar.get() === writesBefore) say(t("It changed nothing."));
    return true;
  };
}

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
    const ended = watchSession(stop, own.retry);
    let result;
    try {
      result = await work({ idempotencyKey: own.idempotencyKey, retry: own.retry, cancelled: stop.signal, report });
    } catch (error) {
      if (ended(false) || error.name === "AbortError" || own.latest !== stop) return;
      return own.gone ? addLate({ about, error }) : settle(error);
    }
    if (ended(true) || own.gone || own.latest !== stop) return;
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
