// Outcomes over time, as stacked columns. Each links to its calls.

import { html } from "../../html.js";
import { callsOf, describeOutcomes, labelIn } from "../../parts/figures.js";
import { count, hour } from "../../parts/format.js";
import { useVocabulary } from "../../parts/vocabulary.js";

const HOUR = 3_600_000;
const MAX_COLUMNS = 90;
const MIN_HOURS = 12;

const hourOf = (row) => Date.parse(row.hour) / HOUR;
const isoOf = (hours) => new Date(hours * HOUR).toISOString();

function columnsOf(hours, outcomes) {
  const last = Math.max(Math.floor(Date.now() / HOUR), hourOf(hours.at(-1)));
  const first = Math.min(hourOf(hours[0]), last - MIN_HOURS + 1);
  const step = Math.ceil((last - first + 1) / MAX_COLUMNS);
  const columns = [];
  for (let start = first; start <= last; start += step) {
    columns.push({ span: { since: isoOf(start), until: isoOf(start + step) }, calls: 0 });
  }
  for (const row of hours) {
    const column = columns[Math.floor((hourOf(row) - first) / step)];
    column.calls += row.calls;
    for (const name of outcomes.flatMap(({ name }) => [name, `shadow_${name}`])) {
      column[name] = (column[name] ?? 0) + (row[name] ?? 0);
    }
  }
  return { columns, step };
}

function roundTop(number) {
  const unit = Math.max(2, 10 ** Math.floor(Math.log10(number)));
  return Math.ceil(number / unit) * unit;
}

// The chart is one stop for Tab; the arrows move between its columns.
function moveFocus(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey) return;
  const links = [...event.currentTarget.querySelectorAll("a")];
  links[links.indexOf(event.target) + step]?.focus();
}

function legendEntry({ name, label, explanation }) {
  return html`<span title=${explanation}><i class=${name} />${label}</span>`;
}

export function Chart({ hours, totals }) {
  const outcomes = useVocabulary().outcomes.filter(({ name }) => totals[name]);
  const { columns, step } = columnsOf(hours, outcomes);
  const top = roundTop(Math.max(...columns.map((column) => column.calls), 1));
  const newest = columns.findLast((column) => column.calls);
  const ticks = [columns[0], columns[Math.floor(columns.length / 2)], columns.at(-1)];
  const unit = step === 1 ? "Calls per hour" : `Calls per ${step} hours`;

  function draw(column) {
    if (!column.calls) return html`<span />`;
    const text = [hour(column.span.since), ...describeOutcomes(column, outcomes)].join("\n");
    return html`
      <a href=${callsOf(totals, column.span)} title=${text} aria-label=${text} tabindex=${column === newest ? 0 : -1}>
        ${outcomes.map(({ name }) => html`<i class=${name} style=${{ height: `${(100 * column[name]) / top}%` }} />`)}
      </a>
    `;
  }

  return html`
    <p class="legend">
      <span>${unit}</span>
      ${outcomes.map((outcome) => legendEntry({ ...outcome, label: labelIn(totals, outcome) }))}
    </p>
    <div class="chart" role="group" aria-label="${unit}, by outcome">
      <div class="scale">${[top, top / 2, 0].map((value) => html`<span>${count(value)}</span>`)}</div>
      <div class="columns" onKeyDown=${moveFocus}>${columns.map(draw)}</div>
      <div class="times">${ticks.map((column) => html`<span>${hour(column.span.since)}</span>`)}</div>
    </div>
  `;
}
