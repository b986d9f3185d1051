// The one way in which a view gets data. Only the latest answer counts, and a failure that may pass is tried again.

import { useLayoutEffect, useState } from "../html.js";
import { api } from "./api.js";
import { Store, useStore } from "./store.js";

const RETRY_MS = 3000;
const TYPING_MS = 250;
const MAX_ANSWERS = 60;

// The last answer for each key, so that Back shows a view at once, as it was left.
const answers = new Map();
const refreshes = new Store(0);
export const loadsUnderWay = new Store(0);

export function refresh() {
  refreshes.set(refreshes.value + 1);
}

function remember(key, data) {
  answers.delete(key);
  answers.set(key, data);
  if (answers.size > MAX_ANSWERS) answers.delete(answers.keys().next().value);
}

// For a load that each keystroke starts anew: all but the last are aborted during this pause, and send nothing.
export function pauseInTyping() {
  return new Promise((resolve) => setTimeout(resolve, TYPING_MS));
}

export function useApi(path, query = {}) {
  return useLoad([path, query], (signal) => api(path, query, { signal }));
}

// `subject` says what `load(signal, lastAnswer)` fetches. The data of one subject is never given for another.
export function useLoad(subject, load) {
  const key = JSON.stringify(subject);
  const round = useStore(refreshes);
  const [last, setLast] = useState({});
  useLayoutEffect(() => {
    const stop = new AbortController();
    keepTrying(key, load, stop.signal, (result) => setLast({ key, round, ...result }));
    return () => stop.abort();
  }, [key, round]);

  function replace(data) {
    remember(key, data);
    setLast((latest) => (latest.key === key ? { ...latest, data } : latest));
  }

  if (last.key !== key) return { data: answers.get(key), busy: true, replace };
  return { data: last.data, error: last.error, busy: last.round !== round, replace };
}

async function keepTrying(key, load, signal, report) {
  loadsUnderWay.set(loadsUnderWay.value + 1);
  try {
    const data = await load(signal, answers.get(key));
    if (signal.aborted) return;
    remember(key, data);
    report({ data });
  } catch (error) {
    if (signal.aborted) return;
    if (error.mayPass) setTimeout(() => signal.aborted || keepTrying(key, load, signal, report), RETRY_MS);
    else answers.delete(key);
    report({ data: answers.get(key), error });
  } finally {
    loadsUnderWay.set(loadsUnderWay.value - 1);
  }
}
