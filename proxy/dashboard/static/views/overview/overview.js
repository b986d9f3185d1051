import { useApi } from "../../data/load.js";
import { html } from "../../html.js";
import { Card } from "../../parts/card.js";
import { NoCalls } from "../../parts/empty.js";
import { callsOf, shownOutcomes } from "../../parts/figures.js";
import { count, duration, hour, percent, plural } from "../../parts/format.js";
import { Loaded } from "../../parts/loaded.js";
import { Glossary, useVocabulary } from "../../parts/vocabulary.js";
import { Chart } from "./chart.js";
import { Fields, Models, NeverMatched, Rules, Tools } from "./tables.js";

const MAX_FIELDS = 10_000;

export function Overview({ params: { app, days } }) {
  const stats = useApi("stats", { app, days, limit: MAX_FIELDS });
  return html`
    <${Loaded} from=${stats} what="the statistics">
      ${(data) => (data.totals.calls ? html`<${Statistics} stats=${data} />` : html`<${Nothing} app=${app} />`)}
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
  return html`
    <${Totals} stats=${stats} />
    <${Card} title="Outcomes over time" actions=${html`<span class="muted">${all} since ${hour(stats.since)}</span>`}>
      <${Chart} hours=${stats.hours} totals=${totals} />
    <//>
    <${Fields} stats=${stats} />
    <${Tools} stats=${stats} />
    <${Rules} stats=${stats} />
    <${Models} stats=${stats} />
    <${NeverMatched} stats=${stats} />
    <${Glossary} />
  `;
}

function Totals({ stats: { totals, figures } }) {
  const { term } = useVocabulary();
  const share = (name) => html`
    <a class="card ${name}" href=${callsOf(totals, figures[name])} title=${term("outcomes", name).explanation}>
      <span>${term("outcomes", name).label}</span>
      <b>${percent(totals[name], totals.calls)}</b>
      <span>${plural(totals[name], "call")}</span>
    </a>
  `;
  return html`
    <div class="totals">
      ${shownOutcomes(totals).map(share)}
      <a class="card" href=${callsOf(totals, figures.retries)}>
        <span>Cost of retries</span>
        <b>${count(totals.retry_tokens)}</b>
        <span>tokens, and ${duration(totals.retry_seconds)}</span>
      </a>
    </div>
  `;
}
