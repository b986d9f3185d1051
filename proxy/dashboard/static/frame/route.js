// The address holds the view and its filters, so that any state can be linked to.

import { queryOf } from "../data/api.js";
import { Store } from "../data/store.js";
import { leavePlace } from "./place.js";

// `arrival` is "link", "history", "filter" or "typing"; `entry` names the entry in the browser's history.
function read(arrival) {
  if (!history.state) history.replaceState({ entry: Math.random() }, "");
  const [view, ...query] = location.hash.slice(1).split("?");
  const params = Object.fromEntries(new URLSearchParams(query.join("?")));
  return { view, params, arrival, entry: history.state.entry };
}

export const route = new Store(read("filter"));

function arrive(arrival) {
  leavePlace(route.value.entry);
  route.set(read(arrival));
}

// The app and the period carry over from view to view.
export function linkTo(view, params = {}) {
  const { app, days } = route.value.params;
  const query = queryOf({ app, days, ...params }).toString();
  return query ? `#${view}?${query}` : `#${view}`;
}

export function go(view, params) {
  location.hash = linkTo(view, params);
}

// Changes filters, and leaves focus and scroll alone. Typing replaces the entry, so Back skips half-typed words.
export function refine(changes, { typed = false } = {}) {
  const address = linkTo(route.value.view, { ...route.value.params, ...changes });
  if (typed) history.replaceState(history.state, "", address);
  else history.pushState(null, "", address);
  arrive(typed ? "typing" : "filter");
}

addEventListener("hashchange", () => arrive(history.state ? "history" : "link"));
