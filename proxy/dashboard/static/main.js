// The frame around the views: navigation, the app and period, and the admin token.

import { api, hasToken, keepToken } from "./api.js";
import { h, show } from "./dom.js";
import { card, code, empty, problem, select } from "./parts.js";
import { currentRoute, linkTo, refine, reload } from "./route.js";
import { calls } from "./views/calls.js";
import { overview } from "./views/overview.js";
import { registry } from "./views/registry.js";
import { suggestions } from "./views/suggestions.js";
import { trial } from "./views/trial.js";

const VIEWS = new Map([
  ["overview", { title: "Overview", render: overview, ofJournal: true }],
  ["calls", { title: "Calls", render: calls, ofJournal: true }],
  ["suggestions", { title: "Suggestions", render: suggestions, ofJournal: true }],
  ["registry", { title: "Registry", render: registry }],
  ["try", { title: "Try a call", render: trial }],
]);
const PERIODS = [
  ["", "All that is kept"],
  ["1", "Last 24 hours"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
];

const [main, nav, scope] = ["main", "nav", "#scope"].map((selector) => document.querySelector(selector));
let newest = 0;

async function render() {
  const turn = ++newest;
  const { view: wanted, params } = currentRoute();
  const name = VIEWS.has(wanted) ? wanted : "overview";
  const view = VIEWS.get(name);
  document.title = `${view.title} · toolmend`;
  show(
    nav,
    [...VIEWS].map(([key, { title }]) => h("a", { href: linkTo(key), "aria-current": key === name && "page" }, title)),
  );
  main.setAttribute("aria-busy", "true");
  const [content, choices] = await Promise.all([
    view.render(params).catch(failure),
    scopeOf(view, params).catch(() => null),
  ]);
  if (turn !== newest) return;
  show(main, content);
  show(scope, choices);
  main.setAttribute("aria-busy", "false");
}

async function scopeOf(view, params) {
  const names = (await api("apps")).data.map(({ name }) => [name, name]);
  const apps = view.ofJournal ? [["", "All apps"], ...names] : names;
  return [
    names.length > 1 &&
      select("App", apps, params.app ?? (view.ofJournal ? "" : "default"), (app) => refine({ app, tool: null })),
    view.ofJournal && select("Period", PERIODS, params.days, (days) => refine({ days })),
    h("button", { type: "button", onclick: reload }, "Refresh"),
  ];
}

function failure(error) {
  if (error.code === "admin_token_not_set") {
    return empty("The admin API is closed from here", [
      "Start toolmend with ",
      code("--admin-token"),
      " to use the dashboard over a network.",
    ]);
  }
  if (error.code !== "invalid_admin_token") return card("This view could not be loaded", problem(error));
  const input = h("input", { type: "password", "aria-label": "Admin token", required: true, autofocus: true });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    reload();
  };
  return empty(
    "Enter the admin token",
    hasToken() ? "That token was not accepted." : "It is kept until you close this tab.",
    h("form", { onsubmit }, input, " ", h("button", { class: "primary" }, "Open")),
  );
}

addEventListener("hashchange", render);
render();
