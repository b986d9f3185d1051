// What each limit has used, and the entries behind a figure.

import { useAction } from "../data/action.js";
import { api } from "../data/api.js";
import { refresh, useApi } from "../data/load.js";
import { announce } from "../frame/notice.js";
import { linkTo } from "../frame/route.js";
import { html, useState } from "../html.js";
import { Card, Empty } from "../parts/card.js";
import { Button } from "../parts/controls.js";
import { Dialog } from "../parts/dialog.js";
import { count, instant } from "../parts/format.js";
import { ActionFailure, Loaded } from "../parts/loaded.js";
import { Table, TableCard } from "../parts/table.js";

const amount = (number) => number.rawJSON ?? String(number);

export function Limits({ params }) {
  return params.policy ? html`<${Entries} ...${params} />` : html`<${Usage} app=${params.app} />`;
}

function Usage({ app }) {
  const none = html`<${Empty} title="No limits"><p>Add <code>limits</code> to a policy to see them here.</p><//>`;
  const show = ({ data }) => (data.length ? data.map((limit) => html`<${Limit} limit=${limit} />`) : none);
  return html`<${Loaded} from=${useApi("limits", { app, limit: 1000 })} what="the limits">${show}<//>`;
}

function Limit({ limit }) {
  const title = `${limit.limit} of ${limit.policy}: at most ${amount(limit.max)} within ${limit.within}`;
  if (!limit.shares.length) return html`<${Card} title=${title}><p class="muted">Nothing is used.</p><//>`;
  const entries = (row) => linkTo("limits", { app: limit.app, policy: limit.policy, limit: limit.limit, per: row.per });
  const columns = [
    { title: limit.per ?? "Share", kind: "name", cell: (row) => (limit.per ? row.per || "(empty)" : "everyone") },
    { title: "Used", kind: "figure", cell: (row) => amount(row.used) },
    { title: "Left", kind: "figure", cell: (row) => amount(row.left) },
    { title: "Calls", kind: "figure", cell: (row) => html`<a href=${entries(row)}>${count(row.entries)}</a>` },
  ];
  const table = { title, columns, rows: limit.shares, total: limit.shares_total, textOf: (row) => row.per };
  return html`<${TableCard} noun="shares of ${limit.limit}" ...${table} />`;
}

function Entries({ app, policy, limit, per, before }) {
  const [releasing, setReleasing] = useState(null);
  const path = `limits/${encodeURIComponent(policy)}/${encodeURIComponent(limit)}/entries`;
  const state = (row) =>
    row.released_by
      ? `Released by ${row.released_by}, ${instant(row.released_at)}`
      : html`<${Button} onClick=${() => setReleasing(row)}>Release<//>`;
  const columns = [
    {
      title: "Time",
      kind: "name",
      cell: (row) => html`<a href=${linkTo("calls", { id: row.request_id })}>${instant(row.time)}</a>`,
    },
    { title: "Tool", kind: "long", cell: (row) => row.tool },
    { title: "Amount", kind: "figure", cell: (row) => amount(row.amount) },
    { title: "Counts", kind: "long", cell: state },
  ];
  const back = html`<a href=${linkTo("limits")}>All limits</a>`;
  const older = (next) => linkTo("limits", { policy, limit, per, before: next });
  const show = ({ data, next }) => html`
    <${Card} title="${limit} of ${policy}${per ? `: ${per}` : ""}" actions=${back}>
      <${Table} columns=${columns} rows=${data} />
      ${next && html`<p><a class="button" href=${older(next)}>Older entries</a></p>`}
    <//>
  `;
  return html`
    <${Loaded} from=${useApi(path, { app, per, before })} what="the entries">${show}<//>
    ${releasing && html`<${Release} entry=${releasing} onClose=${() => setReleasing(null)} />`}
  `;
}

function Release({ entry, onClose }) {
  const release = useAction("release", entry.id, async () => {
    await api(`limits/entries/${entry.id}/release`, {}, { method: "POST" });
    announce(`Released ${amount(entry.amount)}.`);
    onClose();
    refresh();
  });
  const confirm = (event) => event.detail > 1 || release.run();
  return html`
    <${Dialog} title="Release ${amount(entry.amount)}?" onClose=${onClose}>
      <p>It then no longer counts. Do this for a call that the app got and did not carry out.</p>
      <${ActionFailure} error=${release.error} />
      <div class="row end">
        <${Button} autofocus onClick=${onClose}>Cancel<//>
        <${Button} class="primary" unready=${release.busy} onClick=${confirm}>Yes, release<//>
      </div>
    <//>
  `;
}
