// Figures that link to the calls that they count. The server gives the query of each.

import { linkTo } from "../frame/route.js";
import { html } from "../html.js";
import { count, percent, plural } from "./format.js";
import { useVocabulary } from "./vocabulary.js";

const ALWAYS_SHOWN = ["valid", "repaired", "reprompted", "lost"];
const SHOWN_IF_ANY = ["denied", "held", "invalid", "unchecked"];

export const shownOutcomes = (totals) => [...ALWAYS_SHOWN, ...SHOWN_IF_ANY.filter((name) => totals[name] > 0)];

export const callsOf = (row, figure) => linkTo("calls", { ...row.query, ...figure });

// A zero has no calls to link to.
export function Figure({ row, figure, amount, title, children }) {
  if (!amount) return html`<span class="muted">${children}</span>`;
  return html`<a class="count" href=${callsOf(row, figure)} title=${title}>${children}</a>`;
}

export function countColumn(title, key, figure) {
  const cell = (row) => html`<${Figure} row=${row} figure=${figure} amount=${row[key]}>${count(row[key] ?? 0)}<//>`;
  return { title, kind: "figure", cell };
}

// The columns for any rows of /admin/stats that sum up outcomes.
export function useOutcomeColumns(stats) {
  const { term } = useVocabulary();
  const shareColumn = (name) => ({
    title: term("outcomes", name).label,
    hint: term("outcomes", name).explanation,
    kind: "figure",
    cell: (row) => html`
      <${Figure} row=${row} figure=${stats.figures[name]} amount=${row[name]} title=${plural(row[name], "call")}>
        ${percent(row[name], row.calls)}
      <//>
    `,
  });
  return [
    { title: "Outcomes", kind: "wide", cell: (row) => html`<${OutcomeBar} row=${row} />` },
    countColumn("Calls", "calls"),
    ...shownOutcomes(stats.totals).map(shareColumn),
  ];
}

export function describeOutcomes(row, outcomes) {
  return outcomes.filter(({ name }) => row[name]).map(({ name, label }) => `${label}: ${count(row[name])}`);
}

function OutcomeBar({ row }) {
  const { outcomes } = useVocabulary();
  const text = describeOutcomes(row, outcomes).join("\n");
  return html`
    <div class="bar" role="img" aria-label=${text} title=${text}>
      ${outcomes.map(({ name }) => html`<i class=${name} style=${{ flexGrow: row[name] ?? 0 }} />`)}
    </div>
  `;
}
