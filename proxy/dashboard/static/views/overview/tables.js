// The overview's tables.

import { linkTo } from "../../frame/route.js";
import { html } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Figure, callsOf, countColumn, labelIn, useOutcomeColumns } from "../../parts/figures.js";
import { count, duration, percent } from "../../parts/format.js";
import { tokensOf, useMeasures } from "../../parts/measures.js";
import { FieldName, ToolName, toolName } from "../../parts/names.js";
import { TableCard } from "../../parts/table.js";
import { Term, useVocabulary } from "../../parts/vocabulary.js";

const TOOL = { title: "Tool", cell: (row) => html`<${ToolName} row=${row} />` };

function linkedName(title, show, figure) {
  // A model that made no call has only turns.
  const rowsOf = (row) => callsOf(row.calls === 0 && row.turns ? row.turns : row, figure);
  return { title, kind: "name", cell: (row) => html`<a href=${rowsOf(row)}>${show(row)}</a>` };
}

export function Tools({ stats }) {
  const columns = [
    linkedName("Tool", TOOL.cell),
    ...useOutcomeColumns(stats),
    useMeasures(stats).tokens,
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
        ${row.calls ? format(row, row[key]) : "–"} ${row.calls > 0 && row[key] !== null && html`<small>a call</small>`}
      <//>
    `,
  });
  const nameOf = (row) => row.model || "(none)";
  const columns = [
    linkedName("Model", nameOf),
    useMeasures(stats).noCall,
    ...useOutcomeColumns(stats),
    added("Added tokens", "added_tokens_per_call", tokensOf),
    added("Added wait", "added_seconds_per_call", (_, seconds) => duration(seconds)),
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
  const anyOf = (name) => stats.fields.some((row) => row[name]);
  // These count the calls of both modes.
  const ends = [
    ["repaired", labelIn(stats.totals, term("outcomes", "repaired"))],
    ...["reprompted", "lost"].map((name) => [name, term("outcomes", name).label]),
    ...[["denied", "Against a rule"], ["invalid", "Invalid"]].filter(([name]) => anyOf(name)),
  ];
  const kindOf = (row) => (one, at) => html`
    ${at > 0 && ", "}<${Term} list="kinds" name=${one.kind} />
    ${row.kinds.length > 1 && html` <${Figure} row=${one} amount=${one.calls}>${count(one.calls)}<//>`}
  `;
  const columns = [
    linkedName("Field", (row) => html`<${FieldName} field=${row.field} />`),
    { ...TOOL, kind: "long" },
    { title: "Fault", cell: (row) => row.kinds.map(kindOf(row)) },
    countColumn("Calls", "calls"),
    {
      title: "Share",
      hint: "Of all calls of the tool.",
      kind: "figure",
      cell: (row) => html`<${Figure} row=${row} amount=${row.calls}>${share(row)}<//>`,
    },
    ...ends.map(([name, title]) => countColumn(title, name, stats.field_figures[name])),
  ];
  const textOf = (row) => `${toolName(row)} ${row.field} ${row.kinds.map(({ kind }) => kind).join(" ")}`;
  const { fields: rows, fields_total: total } = stats;
  return html`<${TableCard} noun="fields" ...${{ title, columns, rows, total, textOf }} />`;
}

export function Rules({ stats }) {
  if (!stats.rules.length) return null;
  const { held, broken, broken_in_shadow: inShadow } = stats.rule_figures;
  const columns = [
    linkedName("Rule", (row) => row.rule, { rule_result: "any" }),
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
