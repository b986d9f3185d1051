// The journal's calls, checked again under a draft.

import { useAction } from "../../data/action.js";
import { linkTo } from "../../frame/route.js";
import { html } from "../../html.js";
import { Button } from "../../parts/controls.js";
import { count, plural } from "../../parts/format.js";
import { ActionFailure } from "../../parts/loaded.js";
import { Table } from "../../parts/table.js";
import { Outcome } from "../../parts/vocabulary.js";
import { postDraft } from "./draft.js";

export function Replay({ app, name, text }) {
  const replay = useAction("replay", [app, name, text], () => postDraft("replay", { app }, name, text));
  return html`
    <section class="replay">
      <div class="card-head">
        <h3>What would it change?</h3>
        <${Button} unready=${replay.busy} onClick=${replay.run}>Replay the journal<//>
      </div>
      <div role="status">
        ${replay.busy && html`<p class="muted">Replaying…</p>`}
        ${replay.data && html`<${Result} result=${replay.data} />`}
        ${!replay.hasRun && html`<p class="muted">Try the draft on past calls. Nothing is saved.</p>`}
      </div>
      <${ActionFailure} error=${replay.error} />
    </section>
  `;
}

function leftOut({ calls, explanation }) {
  return html`<p class="muted">${plural(calls, "call")} left out. ${explanation}</p>`;
}

function Result({ result }) {
  if (!result.total) return html`<p>The journal has no calls of this tool.</p>`;
  return html`
    <p>Replayed ${count(result.replayed)} of ${plural(result.total, "call")}.</p>
    ${result.replayed > 0 && html`<${Comparison} result=${result} />`}
    ${result.skipped.map(leftOut)}
    ${result.notes.map((note) => html`<p class="muted">${note}</p>`)}
  `;
}

function Comparison({ result: { before, after, changes } }) {
  const columns = [
    { title: "Outcome", cell: (name) => html`<${Outcome} name=${name} />` },
    { title: "As it is", kind: "figure", cell: (name) => count(before[name]) },
    { title: "With the draft", kind: "figure", cell: (name) => html`<b>${count(after[name])}</b>` },
  ];
  const outcomes = Object.keys(after).filter((name) => name !== "unchecked" || before[name] || after[name]);
  const moved = (change) => html`
    <p>
      ${plural(change.calls, "call")}: <${Outcome} name=${change.from} /> → <${Outcome} name=${change.to} />
      ${change.examples.length > 0 && html` <a href=${linkTo("calls", { id: change.examples[0] })}>See one</a>`}
    </p>
  `;
  return html`
    <${Table} columns=${columns} rows=${outcomes} />
    ${changes.length ? changes.map(moved) : html`<p>No call would end differently.</p>`}
  `;
}
