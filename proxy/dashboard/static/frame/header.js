// Navigation, the app and the period.

import { refresh } from "../data/load.js";
import { askForToken, currentToken } from "../data/token.js";
import { html } from "../html.js";
import { Select } from "../parts/controls.js";
import { linkTo, refine } from "./route.js";
import { VIEWS } from "./views.js";

const PERIODS = [
  ["", "All that is kept"],
  ["1", "Last 24 hours"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
];

export function Header({ view, apps, app, canShowAll, days }) {
  const link = (to) => html`<a href=${linkTo(to.name)} aria-current=${to === view ? "page" : null}>${to.title}</a>`;
  return html`
    <header>
      <a class="brand" href="#overview"><img src="ui/icon.svg" alt="" />toolmend</a>
      <nav aria-label="Views">${VIEWS.map(link)}</nav>
      <div class="scope">
        <${AppChoice} view=${view} apps=${apps} app=${app} canShowAll=${canShowAll} />
        ${view.ofJournal && html`<${PeriodChoice} days=${days} />`}
        <button type="button" onClick=${refresh}>Refresh</button>
        ${currentToken() !== null && html`<button type="button" onClick=${changeToken}>Change token</button>`}
      </div>
    </header>
  `;
}

function PeriodChoice({ days }) {
  const choose = (chosen) => refine({ days: chosen, since: null, until: null });
  return html`<${Select} label="Period" options=${PERIODS} value=${days} onChoose=${choose} />`;
}

function AppChoice({ view, apps, app, canShowAll }) {
  const hasChoice = apps.length > 1 || (app && !apps.includes(app));
  if (!hasChoice) return null;
  const options = apps.map((name) => [name, name]);
  if (canShowAll) options.unshift(["", "All apps"]);
  const ofOldApp = { registry: { tool: null, edit: null }, limits: { policy: null }, try: { call: null } }[view.name];
  const choose = (chosen) => refine({ app: chosen, ...ofOldApp });
  return html`<${Select} label="App" options=${options} value=${app} onChoose=${choose} />`;
}

async function changeToken() {
  if (await askForToken(false)) refresh();
}
