// Something that the operator asks for: a check, or a write.

import { keptStore, useStore } from "./store.js";

// A result is given only while `input` is what it was made from, and only for the latest run.
export function useAction(name, input, perform) {
  const key = JSON.stringify(input);
  const store = keptStore(`action ${name}`, {});
  const last = useStore(store);

  async function run() {
    if (store.value.busy && store.value.key === key) return;
    const running = { key, busy: true };
    store.set(running);
    const ended = await perform().then(
      (data) => ({ data }),
      (error) => ({ error }),
    );
    if (store.value === running) store.set({ key, ...ended });
  }

  const hasRun = last.key === key;
  const { busy, data, error } = hasRun ? last : {};
  return { hasRun, busy, data, error, run, forget: () => store.set({}) };
}
