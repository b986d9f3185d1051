// The journal's calls, checked again under a draft.

import { useAction } from "../../data/action.js";
import { linkTo } from "../../frame/route.js";
import { html, useLayoutEffect } from "../../html.js";
import { Button, Disclosure } from "../../parts/controls.js";
import { count, plural } from "../../parts/format.js";
import { ActionFailure } from "../../parts/loaded.js";
import { Table } from "../../parts/table.js";
import { Outcome } from "../../parts/vocabulary.js";
import { postDraft } from "./draft.js";

export function Replay({ app, name, text }) {
  const replay = useAction("replay", [app, name, text], () => postDraft("replay", { app }, name, text));
  // By the next visit there may be more calls, or another live version.
  useLayoutEffect(() => replay.forget, []);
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

function headline({ total, replayed, differences }) {
  const differing = differences.length > 0 && `${plural(differences.length, "call")} would end differently.`;
  if (replayed === total) return differing || "No call would end differently.";
  return `${count(total - replayed)} of ${plural(total, "call")} can't be predicted. ${differing || ""}`;
}

function Result({ result }) {
  if (!result.total) return html`<p>The journal has no calls of this tool.</p>`;
  const leftOut = ({ calls, explanation }) =>
    html`<p class="muted">${plural(calls, "call")} left out. ${explanation}</p>`;
  const possible = result.possible_changes;
  return html`
    <p class="lead">${headline(result)}</p>
    <p>Replayed ${count(result.replayed)} of ${plural(result.total, "call")}.</p>
    ${result.replayed > 0 && html`<${Comparison} result=${result} />`}
    ${result.skipped.map(leftOut)}
    ${result.notes.map((note) => html`<p class="muted">${note}</p>`)}
    ${possible.length > 0 && html`<p>But for those rules:</p>${possible.map(moved)}`}
  `;
}

function moved(change) {
  return html`
    <p>
      ${plural(change.calls, "call")}: <${Effect} name=${change.from} /> → <${Effect} name=${change.to} />
      ${change.from === change.to && ", but the app gets something else"}
      ${change.examples.length > 0 && html` <a href=${linkTo("calls", { id: change.examples[0] })}>See one</a>`}
    </p>
  `;
}

function Effect({ name }) {
  return name === "observed" ? html`<span class="badge">Goes out as sent</span>` : html`<${Outcome} name=${name} />`;
}

function Comparison({ result: { before, after, changes, differences } }) {
  const columns = [
    { title: "Outcome", cell: (name) => html`<${Effect} name=${name} />` },
    { title: "As it is", kind: "figure", cell: (name) => count(before[name] ?? 0) },
    { title: "With the draft", kind: "figure", cell: (name) => html`<b>${count(after[name] ?? 0)}</b>` },
  ];
  const isShown = (name) => name !== "unchecked" || before[name] || after[name];
  const outcomes = Object.keys({ ...before, ...after }).filter(isShown);
  const got = ({ result, delivered, error }) => html`
    <${Effect} name=${result} />${error && " The app gets an error."}
    ${delivered && html`<pre>${delivered.name} ${delivered.arguments}</pre>`}
  `;
  const difference = (call) => html`
    <dl class="pairs story difference">
      <dt><a href=${linkTo("calls", { id: call.id })}>Model sent</a></dt>
      <dd><pre>${call.tool} ${call.sent}</pre></dd>
      <dt>As it is</dt><dd>${got(call.before)}</dd>
      <dt>With the draft</dt><dd>${got(call.after)}</dd>
    </dl>
  `;
  return html`
    <${Table} columns=${columns} rows=${outcomes} />
    ${changes.map(moved)}
    ${
      differences.length > 0 &&
      html`
      <${Disclosure} name="differences" summary="What the app would get, call by call">
        ${differences.map(difference)}
      <//>
    `
    }
  `;
}
