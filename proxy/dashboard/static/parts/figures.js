// Figures that link to the calls that they count. The server gives the query of each.

import { linkTo } from "../frame/route.js";
import { html } from "../html.js";
import { count, percent, plural } from "./format.js";
import { useVocabulary } from "./vocabulary.js";

const ALWAYS_SHOWN = ["valid", "repaired", "reprompted", "lost"];
const SHOWN_IF_ANY = ["denied", "held", "invalid", "unchecked"];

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

// The outcomes to show for these statistics. What shadow mode only would have done is one of its own.
export function useOutcomes({ totals, figures }) {
  const { term } = useVocabulary();
  return [...ALWAYS_SHOWN, ...SHOWN_IF_ANY].flatMap((name) => {
    const inShadow = (row) => row[`shadow_${name}`] ?? 0;
    const done = { ...term("outcomes", name), amount: (row) => row[name] - inShadow(row), figure: figures[name] };
    if (!inShadow(totals)) return totals[name] || ALWAYS_SHOWN.includes(name) ? [done] : [];
    const wouldBe = { ...term("would_be", name), amount: inShadow, figure: figures[`shadow_${name}`] };
    return done.amount(totals) ? [{ ...done, figure: { ...done.figure, mode: "enforce" } }, wouldBe] : [wouldBe];
  });
}

// The columns for any rows of /admin/stats that sum up outcomes.
export function useOutcomeColumns(stats) {
  const shareColumn = ({ label, explanation, amount, figure }) => ({
    title: label,
    hint: explanation,
    kind: "figure",
    cell: (row) => html`
      <${Figure} row=${row} figure=${figure} amount=${amount(row)} title=${plural(amount(row), "call")}>
        ${row.calls ? percent(amount(row), row.calls) : "–"}
      <//>
    `,
  });
  return [
    { title: "Outcomes", kind: "wide", cell: (row) => row.calls > 0 && html`<${OutcomeBar} row=${row} />` },
    countColumn("Calls", "calls"),
    ...useOutcomes(stats).map(shareColumn),
  ];
}

// For a bar or a column of the chart, which has one colour for an outcome in either mode.
export function labelIn(row, { name, label }) {
  const inShadow = row[`shadow_${name}`];
  if (!inShadow) return label;
  return inShadow === row[name] ? `Would be ${name}` : `${label}, or would be`;
}

export function describeOutcomes(row, outcomes) {
  return outcomes.filter(({ name }) => row[name]).map((one) => `${labelIn(row, one)}: ${count(row[one.name])}`);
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
