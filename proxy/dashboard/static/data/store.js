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
export function useKept(key, initial, options) {
  const store = keptStore(key, initial, options);
  return [useStore(store), (value) => store.set(value)];
}

// What `outlastsReload` stays with the tab, also while that shows another site.
export function keptStore(key, initial, { outlastsReload = false } = {}) {
  if (kept.has(key)) return kept.get(key);
  const name = `toolmend ${key}`;
  const store = new Store((outlastsReload && JSON.parse(sessionStorage.getItem(name))) || initial);
  if (outlastsReload) store.subscribe(() => remember(name, store.value));
  kept.set(key, store);
  return store;
}

export function isAnyRemembered(start) {
  return Object.keys(sessionStorage).some((name) => name.startsWith(`toolmend ${start}`));
}

function remember(name, value) {
  sessionStorage.removeItem(name);
  if (value !== null) sessionStorage.setItem(name, JSON.stringify(value));
}
