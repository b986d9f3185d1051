// Two models, or two versions of a tool, side by side.

import { useApi } from "../data/load.js";
import { refine } from "../frame/route.js";
import { html } from "../html.js";
import { Card, Empty } from "../parts/card.js";
import { Disclosure, LongText, Select } from "../parts/controls.js";
import { countColumn, useOutcomes } from "../parts/figures.js";
import { hour } from "../parts/format.js";
import { Loaded } from "../parts/loaded.js";
import { Rate, useMeasures } from "../parts/measures.js";
import { toolName } from "../parts/names.js";
import { Table } from "../parts/table.js";

export function Compare({ params }) {
  const stats = useApi("stats", { app: params.app, days: params.days, limit: 1 });
  return html`
    <${Loaded} from=${stats} what="the statistics">${(data) => html`<${Sides} stats=${data} params=${params} />`}<//>
  `;
}

// Each subject has its sides, oldest or least used first.
function subjectsIn(stats) {
  const models = stats.models.map((row) => ({ id: row.model, title: row.model || "(none)", row })).reverse();
  const subjects = [{ id: "", title: "Models", sides: models }];
  for (const tool of [...stats.tools, ...stats.uncalled_tools]) {
    const name = `${toolName(tool)}${tool.answer ? " (answer)" : ""}`;
    const versions = tool.versions.map((row) => ({ id: `${row.version ?? 0}`, title: versionName(row), row }));
    const schemas = tool.schemas.map((row) => ({ id: row.schema_version, title: schemaName(row), row, app: tool.app }));
    const id = `${tool.app}/${tool.tool}${tool.answer ? "/answer" : ""}`;
    subjects.push({ id: `versions/${id}`, title: `${name}: registered versions`, sides: versions });
    subjects.push({ id: `schemas/${id}`, title: `${name}: schemas in requests`, sides: schemas });
  }
  return subjects.filter(({ sides }) => sides.length > 1);
}

export const versionName = (row) => (row.version ? `v${row.version}` : "unversioned");
const schemaName = (row) =>
  `${row.schema_version.slice(0, 7)}, ${row.first_hour ? `from ${hour(row.first_hour)}` : "never called"}`;

function Sides({ stats, params }) {
  const subjects = subjectsIn(stats);
  const subject = subjects.find(({ id }) => id === (params.of ?? "")) ?? subjects[0];
  const measures = useMeasures(stats);
  const outcomes = useOutcomes(stats);
  if (!subject) {
    return html`
      <${Empty} title="Nothing to compare yet">
        <p>It takes two models, or two versions of a tool's schema or policy, in this period.</p>
      <//>
    `;
  }
  const { sides } = subject;
  const chosen = ["a", "b"].map((key, at) => sides.find(({ id }) => id === params[key]) ?? sides.at(at - 2));
  const ofOutcome = ({ label, amount, figure }) => ({
    title: label,
    cell: (row) => html`<${Rate} row=${row} figure=${figure} part=${amount(row)} whole=${row.calls} />`,
  });
  // A registered version is known only once a call has been made.
  const ofTurns = "turns" in sides[0].row ? [measures.turns, measures.noCall, measures.stoppedShort] : [];
  const rows = [
    ...ofTurns,
    countColumn("Calls", "calls"),
    ...outcomes.map(ofOutcome),
    ...[measures.failed, measures.repeated, subject.id ? measures.corrected : measures.recovered, measures.tokens],
  ];
  const columns = [
    { title: "Figure", kind: "name", cell: ({ title }) => title },
    ...chosen.map(({ title, row }) => ({ title, kind: "figure", cell: ({ cell }) => cell(row) })),
  ];
  const optionsOf = (list) => list.map(({ id, title }) => [id, title]);
  const choice = (label, key, at) => {
    const chooseSide = (id) => refine({ [key]: id });
    return html`<${Select} label=${label} options=${optionsOf(sides)} value=${chosen[at].id} onChoose=${chooseSide} />`;
  };
  const choose = (of) => refine({ of, a: null, b: null });
  return html`
    <div class="filters">
      <${Select} label="What to compare" options=${optionsOf(subjects)} value=${subject.id} onChoose=${choose} />
      ${choice("First", "a", 0)}${choice("Second", "b", 1)}
    </div>
    <${Card} title=${subject.title}>
      <div class="sides"><${Table} columns=${columns} rows=${rows} /></div>
      ${chosen.filter(({ app }) => app).map((side) => html`<${Schema} side=${side} />`)}
    <//>
  `;
}

function Schema({ side }) {
  return html`
    <${Disclosure} name=${`schema ${side.id}`} summary=${`The schema ${side.title}`}><${SchemaText} side=${side} /><//>
  `;
}

function SchemaText({ side: { id, app } }) {
  const schema = useApi(`schemas/${id}`, { app });
  if (schema.error && !schema.error.mayPass) {
    return html`
      <p class="muted">Its text is kept only with <code>--journal values</code>, once it has been called.</p>
    `;
  }
  return html`
    <${Loaded} from=${schema} what="the schema">${({ text }) => html`<${LongText} label="Schema" text=${text} />`}<//>
  `;
}
