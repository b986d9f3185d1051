// Draws the frame, and in it the view that the address names.

import { api } from "./data/api.js";
import { loadsUnderWay, refresh, useLoad } from "./data/load.js";
import { useStore } from "./data/store.js";
import { Header } from "./frame/header.js";
import { Notice, dismissNotice } from "./frame/notice.js";
import { takePlace } from "./frame/place.js";
import { route } from "./frame/route.js";
import { TokenPrompt } from "./frame/token-prompt.js";
import { viewNamed } from "./frame/views.js";
import { html, render, useLayoutEffect } from "./html.js";
import { Empty } from "./parts/card.js";
import { MissingApp } from "./parts/empty.js";
import { Loaded } from "./parts/loaded.js";
import { Vocabulary } from "./parts/vocabulary.js";

async function loadBasics(signal) {
  const [apps, vocabulary] = await Promise.all([api("apps", {}, { signal }), api("vocabulary", {}, { signal })]);
  return { apps: apps.data.map(({ name }) => name), vocabulary };
}

function Dashboard() {
  const current = useStore(route);
  const basics = useLoad("basics", loadBasics);
  const view = viewNamed(current.view);
  const apps = basics.data?.apps ?? [];
  // Only an app's own token can't see the app `default`.
  const seesAll = apps.includes("default");
  const canShowAll = seesAll && (view.ofJournal || view.ofAllApps);
  const usualApp = seesAll ? "default" : apps[0];
  const app = current.params.app ?? (canShowAll ? undefined : usualApp);

  useLayoutEffect(() => {
    document.title = `${view.title} · toolmend`;
    takePlace(current);
  }, [current]);
  useLayoutEffect(dismissNotice, [view]);

  return html`
    <${Header} view=${view} apps=${apps} app=${app} canShowAll=${canShowAll} days=${current.params.days} />
    <${Main} title=${view.title}>
      <${Content} basics=${basics} view=${view} params=${{ ...current.params, app }} />
    <//>
    <${Notice} />
    <${TokenPrompt} />
  `;
}

function Main({ title, children }) {
  const isBusy = useStore(loadsUnderWay) > 0;
  return html`<main tabindex="-1" aria-busy=${isBusy}><h1 class="unseen">${title}</h1>${children}</main>`;
}

function Content({ basics, view, params }) {
  const isMissing = Boolean(basics.data && params.app) && !basics.data.apps.includes(params.app);
  // The app may be newer than the list.
  useLayoutEffect(() => {
    if (isMissing) refresh();
  }, [params.app]);

  if (basics.error?.code === "admin_token_not_set") return html`<${Closed} />`;
  if (!basics.data) return html`<${Loaded} from=${basics} what="the dashboard" />`;
  // The journal outlives an app.
  const hasContent = !isMissing || view.ofJournal;
  return html`
    <${Vocabulary.Provider} value=${basics.data.vocabulary}>
      ${isMissing && html`<${MissingApp} app=${params.app} view=${view.name} />`}
      ${hasContent && html`<${view.View} params=${params} />`}
    <//>
  `;
}

function Closed() {
  return html`
    <${Empty} title="The admin API is closed from here">
      <p>Start toolmend with <code>--admin-token</code> to use the dashboard over a network.</p>
    <//>
  `;
}

render(html`<${Dashboard} />`, document.body);
