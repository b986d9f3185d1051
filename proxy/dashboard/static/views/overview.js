import { api } from "../api.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { card, code, count, empty, outcomeBar, percent, plural, table, toolName } from "../parts.js";
import { linkTo } from "../route.js";

const ROWS = 10;

export async function overview({ app, days }) {
  const stats = await api("stats", { app, days });
  if (!stats.totals.calls) {
    return empty(
      "No calls yet",
      [
        "Point your app's ",
        code("base_url"),
        " at ",
        code(new URL(app ? `apps/${app}/v1` : "v1", location).href),
        " and send a request with tools.",
      ],
      [
        "Calls show up here unless ",
        code("--journal"),
        " is off. To look around first, run ",
        code("toolmend demo --ui"),
        ".",
      ],
    );
  }
  const callsOf = (filter, text) => h("a", { href: linkTo("calls", filter) }, text);
  const ofTool = (row) => callsOf({ app: row.app, tool: row.tool }, toolName(row));
  const shadowed = stats.totals.invalid > 0;
  return [
    figures(stats.totals),
    card("Outcomes over time", chart(stats.hours, stats.totals)),
    card("Tools, worst first", outcomeTable("Tool", stats.tools.slice(0, ROWS), ofTool, shadowed)),
    card("Fields, worst first", fieldTable(stats.fields.slice(0, ROWS), ofTool, shadowed)),
    card(
      "Models",
      outcomeTable(
        "Model",
        stats.models.slice(0, ROWS),
        ({ model }) => callsOf({ model }, model || "(none)"),
        shadowed,
      ),
    ),
  ];
}

function figures(totals) {
  const figure = (kind, label, value, note) =>
    h("div", { class: `card ${kind}` }, h("h2", {}, label), h("b", {}, value), h("p", {}, note));
  const share = (kind, label, note = "") =>
    figure(kind, label, percent(totals.shares[kind]), plural(totals[kind], "call") + note);
  return h(
    "div",
    { class: "figures" },
    share("valid", "Right first time", ` of ${count(totals.calls)}`),
    share("repaired", "Repaired"),
    share("reprompted", "Re-prompted"),
    share("lost", "Lost", " never delivered"),
    totals.invalid > 0 && share("invalid", "Invalid (shadow)", " passed on"),
    figure(
      "",
      "Cost of retries",
      count(totals.retry_tokens),
      `tokens, and ${count(Math.round(totals.retry_seconds))} s of waiting`,
    ),
  );
}

export function outcomeTable(heading, rows, name, shadowed) {
  const shares = {
    valid: "Right",
    repaired: "Repaired",
    reprompted: "Re-prompted",
    lost: "Lost",
    ...(shadowed && { invalid: "Invalid" }),
  };
  return table(
    [heading, "Outcomes", ">Calls", ...Object.values(shares).map((text) => `>${text}`), ">Retry tokens"],
    rows.map((row) => [
      name(row),
      outcomeBar(row),
      count(row.calls),
      ...Object.keys(shares).map((kind) => percent(row.shares[kind])),
      count(row.retry_tokens),
    ]),
  );
}

function fieldTable(fields, ofTool, shadowed) {
  if (!fields.length) return h("p", { class: "muted" }, "No field has been wrong in this period.");
  return table(
    ["Tool", "Field", "Fault", ">Of its calls", ">Repaired", ">Re-prompted", ">Lost", ...(shadowed ? [">Invalid"] : [])],
    fields.map((row) => [
      ofTool(row),
      row.field ? code(row.field) : h("span", { class: "muted" }, "the whole call"),
      row.kind,
      percent(row.share),
      ...[row.repaired, row.reprompted, row.lost, ...(shadowed ? [row.invalid] : [])].map(count),
    ]),
  );
}
