import { useApi } from "../../data/load.js";
import { html } from "../../html.js";
import { Card } from "../../parts/card.js";
import { NoCalls } from "../../parts/empty.js";
import { callsOf, useOutcomes } from "../../parts/figures.js";
import { count, duration, hour, percent, plural } from "../../parts/format.js";
import { Loaded } from "../../parts/loaded.js";
import { tokensOf } from "../../parts/measures.js";
import { Glossary, useVocabulary } from "../../parts/vocabulary.js";
import { Chart } from "./chart.js";
import { Fields, Models, NeverMatched, Rules, Tools } from "./tables.js";
import { Turns } from "./turns.js";

const MAX_FIELDS = 10_000;

export function Overview({ params: { app, days } }) {
  const stats = useApi("stats", { app, days, limit: MAX_FIELDS });
  return html`
    <${Loaded} from=${stats} what="the statistics">
      ${(data) =>
        data.totals.calls || data.totals.turns
          ? html`<${Statistics} stats=${data} />`
          : html`<${Nothing} app=${app} />`}
    <//>
  `;
}

function Nothing({ app }) {
  return html`
    <${Loaded} from=${useApi("names", { app })} what="the journal">
      ${(names) => html`<${NoCalls} names=${names} app=${app} view="overview" />`}
    <//>
  `;
}

function Statistics({ stats }) {
  const { totals } = stats;
  const all = html`<a href=${callsOf(totals)}>${plural(totals.calls, "call")}</a>`;
  const ofCalls = html`
    <${Card} title="Outcomes over time" actions=${html`<span class="muted">${all} since ${hour(stats.since)}</span>`}>
      <${Chart} hours=${stats.hours} totals=${totals} />
    <//>
    <${Fields} stats=${stats} />
    <${Tools} stats=${stats} />
  `;
  return html`
    <${Totals} stats=${stats} />
    ${totals.calls > 0 && ofCalls}
    <${Turns} stats=${stats} />
    <${Rules} stats=${stats} />
    <${Models} stats=${stats} />
    <${NeverMatched} stats=${stats} />
    <${Glossary} />
  `;
}

function Totals({ stats }) {
  const { totals, figures } = stats;
  const { turns } = totals;
  const noCall = useVocabulary().term("turns", "no-call");
  const outcomes = useOutcomes(stats);
  const share = ({ name, label, explanation, amount, figure }) => html`
    <a class="card ${name}" href=${callsOf(totals, figure)} title=${explanation}>
      <span>${label}</span>
      <b>${percent(amount(totals), totals.calls)}</b>
      <span>${plural(amount(totals), "call")}</span>
    </a>
  `;
  return html`
    <div class="totals">
      ${totals.calls > 0 && outcomes.map(share)}
      ${
        turns &&
        html`
        <a class="card" href=${callsOf(turns, stats.turn_figures.no_call)} title=${noCall.explanation}>
          <span>${noCall.label}</span>
          <b>${percent(turns.no_call, turns.turns)}</b>
          <span>${count(turns.no_call)} of ${plural(turns.turns, "turn")}</span>
        </a>
      `
      }
      <a class="card" href=${callsOf(totals, figures.retries)}>
        <span>Cost of retries</span>
        <b>${tokensOf(totals, totals.retry_tokens)}</b>
        <span>${totals.retry_tokens === null ? "in tokens;" : "tokens, and"} ${duration(totals.retry_seconds)}</span>
      </a>
    </div>
  `;
}
