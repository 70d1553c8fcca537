// Preact with htm, and the hooks that the pages share. Templates put every value in as text.
import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { useContext, useEffect, useId, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
export { createContext, render } from "../vendor/preact.js";
export const html = htm.bind(h);

/** A value that lives outside any component. One that calls `use()` is drawn again when it changes. */
export function shared(value) {
  const listeners = new Set();
  const listen = (listener) => (listeners.add(listener), () => listeners.delete(listener));
  return {
    get: () => value,
    set(next) {
      value = next;
      listeners.forEach((listener) => listener({}));
    },
    listen,
    use() {
      const [, redraw] = useState();
      const drawn = value;
      useLayoutEffect(() => {
        // The page that this one replaces may have set it as it went.
        if (value !== drawn) redraw({});
        return listen(redraw);
      }, []);
      return value;
    },
  };
}

/** Runs `load(signal)` whenever `inputs` change. The answer to earlier inputs is never shown. */
export function useLoad(load, inputs) {
  const asked = JSON.stringify(inputs);
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  useLayoutEffect(() => {
    const stop = new AbortController();
    const settle = (outcome) => stop.signal.aborted || setState({ asked, ...outcome });
    load(stop.signal).then(
      (data) => settle({ data }),
      (error) => settle({ error }),
    );
    return () => stop.abort();
  }, [asked, round]);
  return { ...(state.asked === asked && state), reload: () => setRound((n) => n + 1) };
}

/**
 * A long job that reports progress and can be stopped, as it is when its page is left.
 * `start(work)` calls `work({signal, onProgress})`.
 */
export function useJob() {
  const [state, setState] = useState({});
  const running = useRef();
  useLayoutEffect(() => () => running.current?.abort(), []);
  function end(change) {
    running.current?.abort();
    setState(change);
  }
  function start(work) {
    end({ busy: true });
    const { signal } = (running.current = new AbortController());
    const update = (change) => signal.aborted || setState((old) => ({ ...old, ...change }));
    work({ signal, onProgress: (progress) => update({ progress }) }).then(
      (result) => update({ busy: false, result }),
      (error) => update({ busy: false, error }),
    );
  }
  return { ...state, start, reset: () => end({}), stop: () => end(({ progress }) => ({ progress, stopped: true })) };
}

/** A form's values, and `bind(name)`, which gives the props that tie a control to one of them. */
export function useForm(initial) {
  const [values, setValues] = useState(initial);
  const set = (changes) => setValues((old) => ({ ...old, ...changes }));
  const bind = (name) => ({ name, value: values[name] ?? "", onValue: (value) => set({ [name]: value }) });
  return { values, set, bind };
}

export const submit = (handler) => (event) => {
  event.preventDefault();
  handler();
};
