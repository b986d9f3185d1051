// The address holds the view and its filters, so that any state can be linked to.

import { queryOf } from "./api.js";

export function currentRoute() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

// The app and the period carry over from view to view.
export function linkTo(view, params = {}) {
  const { app, days } = currentRoute().params;
  return `#${view}?${queryOf({ app, days, ...params })}`;
}

export function refine(changes) {
  const { view, params } = currentRoute();
  location.hash = linkTo(view, { ...params, ...changes });
}

export function reload() {
  dispatchEvent(new Event("hashchange"));
}
