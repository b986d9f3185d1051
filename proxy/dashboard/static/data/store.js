// State that outlives the components that show it.

import { useLayoutEffect, useState } from "../html.js";

export class Store {
  #listeners = new Set();

  constructor(value) {
    this.value = value;
  }

  set(value) {
    this.value = value;
    for (const listener of this.#listeners) listener();
  }

  subscribe(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useStore(store) {
  const [, redraw] = useState();
  const shown = store.value;
  useLayoutEffect(() => {
    // A child's effect may have changed it since it was read.
    if (store.value !== shown) redraw({});
    return store.subscribe(() => redraw({}));
  }, [store]);
  return shown;
}

const kept = new Map();

// Like useState, but the value is still there when the operator comes back to the view.
export function useKept(key, initial) {
  const store = keptStore(key, initial);
  return [useStore(store), (value) => store.set(value)];
}

export function keptStore(key, initial) {
  if (!kept.has(key)) kept.set(key, new Store(initial));
  return kept.get(key);
}
