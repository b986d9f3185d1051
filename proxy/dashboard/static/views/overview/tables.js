// The overview's tables.

import { linkTo } from "../../frame/route.js";
import { html } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Figure, callsOf, countColumn, shownOutcomes, useOutcomeColumns } from "../../parts/figures.js";
import { count, duration, percent } from "../../parts/format.js";
import { FieldName, ToolName, toolName } from "../../parts/names.js";
import { TableCard } from "../../parts/table.js";
import { Term, useVocabulary } from "../../parts/vocabulary.js";

const TOOL = { title: "Tool", cell: (row) => html`<${ToolName} row=${row} />` };

function linkedName(title, show) {
  return { title, kind: "name", cell: (row) => html`<a href=${callsOf(row)}>${show(row)}</a>` };
}

export function Tools({ stats }) {
  const columns = [
    linkedName("Tool", TOOL.cell),
    ...useOutcomeColumns(stats),
    countColumn("Retry tokens", "retry_tokens", stats.figures.retries),
  ];
  return html`
    <${TableCard} title="Tools, worst first" noun="tools" columns=${columns} rows=${stats.tools} textOf=${toolName} />
  `;
}

export function Models({ stats }) {
  const added = (title, key, format) => ({
    title,
    hint: "What re-prompts add, on average over all of the model's calls.",
    kind: "figure",
    cell: (row) =>
      html`
      <${Figure} row=${row} figure=${stats.figures.retries} amount=${row.retries}>
        ${format(row[key])} <small>a call</small>
      <//>
    `,
  });
  const nameOf = (row) => row.model || "(none)";
  const columns = [
    linkedName("Model", nameOf),
    ...useOutcomeColumns(stats),
    added("Added tokens", "added_tokens_per_call", (tokens) => count(Math.round(tokens * 10) / 10)),
    added("Added wait", "added_seconds_per_call", duration),
  ];
  return html`<${TableCard} title="Models" noun="models" columns=${columns} rows=${stats.models} textOf=${nameOf} />`;
}

export function Fields({ stats }) {
  const { term } = useVocabulary();
  const title = "Fields, worst first";
  if (!stats.fields.length)
    return html`<${Card} title=${title}><p class="muted">No field was wrong in this period.</p><//>`;
  const keyOf = (row) => JSON.stringify([row.app, row.tool, row.answer]);
  const callsOfTool = new Map(stats.tools.map((tool) => [keyOf(tool), tool.calls]));
  const share = (row) => percent(row.calls, callsOfTool.get(keyOf(row)) ?? row.calls);
  const ends = shownOutcomes(stats.totals).filter((name) => name in stats.field_figures);
  const columns = [
    linkedName("Field", (row) => html`<${FieldName} field=${row.field} />`),
    { ...TOOL, kind: "long" },
    { title: "Fault", cell: (row) => html`<${Term} list="kinds" name=${row.kind} />` },
    countColumn("Calls", "calls"),
    {
      title: "Share",
      hint: "Of all calls of the tool.",
      kind: "figure",
      cell: (row) => html`<${Figure} row=${row} amount=${row.calls}>${share(row)}<//>`,
    },
    ...ends.map((name) => countColumn(term("outcomes", name).label, name, stats.field_figures[name])),
  ];
  const textOf = (row) => `${toolName(row)} ${row.field} ${row.kind}`;
  const { fields: rows, fields_total: total } = stats;
  return html`<${TableCard} noun="fields" ...${{ title, columns, rows, total, textOf }} />`;
}

export function Rules({ stats }) {
  if (!stats.rules.length) return null;
  const { held, broken, broken_in_shadow: inShadow } = stats.rule_figures;
  const columns = [
    linkedName("Rule", (row) => row.rule),
    { ...TOOL, kind: "long" },
    countColumn("Passed", "held", held),
    countColumn("Broken", "broken", broken),
    countColumn("Broken in shadow", "broken_in_shadow", inShadow),
  ];
  const rows = stats.rules.toSorted((one, other) => breaches(other) - breaches(one));
  const textOf = (row) => `${toolName(row)} ${row.rule}`;
  return html`<${TableCard} title="Rules, worst first" noun="rules" ...${{ columns, rows }} textOf=${textOf} />`;
}

const breaches = (rule) => rule.broken + rule.broken_in_shadow;

// A registered tool or rule that no call has met may have a wrong name.
export function NeverMatched({ stats }) {
  const rows = stats.never_matched;
  if (!rows.length) return null;
  const registered = (row) =>
    html`<a href=${linkTo("registry", { app: row.app, tool: row.tool })}>${TOOL.cell(row)}</a>`;
  const columns = [
    { title: "Tool", kind: "name", cell: registered },
    { title: "No call met", kind: "long", cell: (row) => (row.rule ? `the rule ${row.rule}` : "the tool") },
  ];
  return html`<${TableCard} title="Never matched" noun="entries" ...${{ columns, rows }} textOf=${toolName} />`;
}
