// The overview's tables.

import { html } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Figure, callsOf, countColumn, shownOutcomes, useOutcomeColumns } from "../../parts/figures.js";
import { count, duration, percent, toolName } from "../../parts/format.js";
import { FieldName, ToolName } from "../../parts/names.js";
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
      html`<${Figure} row=${row} figure=${stats.figures.retries} amount=${row.retries}>+${format(row[key])}<//>`,
  });
  const nameOf = (row) => row.model || "(none)";
  const columns = [
    linkedName("Model", nameOf),
    ...useOutcomeColumns(stats),
    added("Tokens a call", "added_tokens_per_call", (tokens) => count(Math.round(tokens * 10) / 10)),
    added("Wait a call", "added_seconds_per_call", duration),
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
      title: "Of the tool's",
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
  if (!stats.rules?.length) return null;
  const columns = [
    linkedName("Rule", (row) => row.rule),
    { ...TOOL, kind: "long" },
    countColumn("Calls that broke it", "calls"),
  ];
  const textOf = (row) => `${toolName(row)} ${row.rule}`;
  return html`<${TableCard} title="Rules" noun="rules" columns=${columns} rows=${stats.rules} textOf=${textOf} />`;
}
