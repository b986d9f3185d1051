import { useAction } from "../data/action.js";
import { api } from "../data/api.js";
import { useApi } from "../data/load.js";
import { linkTo } from "../frame/route.js";
import { html, useLayoutEffect, useRef } from "../html.js";
import { Card, Empty } from "../parts/card.js";
import { Button } from "../parts/controls.js";
import { NoCalls } from "../parts/empty.js";
import { count, percent, plural } from "../parts/format.js";
import { ActionFailure, Loaded } from "../parts/loaded.js";
import { ToolName } from "../parts/names.js";

export function Suggestions({ params: { app, days } }) {
  const scope = { app, days };
  const show = ({ data, since }) => {
    if (!data.length) return html`<${Nothing} app=${app} since=${since} />`;
    return data.map(
      (suggestion) => html`<${Suggestion} key=${suggestion.id} suggestion=${suggestion} scope=${scope} />`,
    );
  };
  return html`<${Loaded} from=${useApi("suggestions", scope)} what="the suggestions">${show}<//>`;
}

function Nothing({ app, since }) {
  const explain = (names) => {
    const hasCalls = names.has_traffic && Date.parse(names.last_call) >= Date.parse(since);
    if (!hasCalls) return html`<${NoCalls} names=${names} app=${app} view="suggestions" />`;
    return html`
      <${Empty} title="Nothing to suggest">
        <p>A suggestion appears once ten retries have made the same correction, or a field keeps going wrong.</p>
        ${
          names.journal !== "values" &&
          html`<p>Aliases are learnt only with <code>--journal values</code>.</p>`
        }
        <p><a class="button" href=${linkTo("overview")}>See the worst fields</a></p>
      <//>
    `;
  };
  return html`<${Loaded} from=${useApi("names", { app })} what="the journal">${explain}<//>`;
}

// `{a: {b: 1}}` as the line `a.b: 1`.
function lines(change, path = []) {
  const isBranch = change?.constructor === Object && Object.keys(change).length > 0;
  if (!isBranch || path.at(-1) === "value_aliases") return [`${path.join(".")}: ${JSON.stringify(change)}`];
  return Object.entries(change).flatMap(([key, inner]) => lines(inner, [...path, key]));
}

function Suggestion({ suggestion, scope }) {
  const { id, app, tool, change } = suggestion;
  // The list is not loaded again: the next card would slide under a second click.
  const apply = useAction(`apply ${id}`, suggestion.tool_version, () =>
    api(`suggestions/${id}/apply`, scope, { method: "POST" }),
  );
  // Once the list has been loaded anew and still has it, it is to be applied again.
  useLayoutEffect(() => apply.forget, [suggestion]);
  const title = html`
    <span><${ToolName} row=${suggestion} /></span>
    <span class="badge">${change ? suggestion.kind : "advice"}</span>
  `;
  const steps = html`
    <div class="row">
      ${suggestion.can_apply && html`<${Button} class="primary" unready=${apply.busy} onClick=${apply.run}>Apply<//>`}
      <a class="button" href=${linkTo("registry", { app, tool, edit: "yaml" })}>Edit the tool</a>
    </div>
  `;
  return html`
    <${Card} title=${title}>
      <p class="lead">${suggestion.summary}</p>
      <p><${change ? ChangeEvidence : AdviceEvidence} suggestion=${suggestion} /></p>
      ${change && html`<pre>${lines(change).join("\n")}</pre>`}
      ${suggestion.note && html`<p class="muted">${suggestion.note}</p>`}
      ${apply.data ? html`<${Applied} app=${app} tool=${tool} version=${apply.data.version} />` : steps}
      <${ActionFailure} error=${apply.error} />
    <//>
  `;
}

const counted = (query, text) => html`<a href=${linkTo("calls", query)}>${text}</a>`;

function ChangeEvidence({ suggestion: { evidence, queries, saved } }) {
  const wrong = counted(queries.calls, plural(evidence.calls, "call"));
  const examined = counted(queries.examined, `${count(evidence.examined)} rejected`);
  const corrected = counted(queries.corrections, `${count(evidence.corrections)} retries`);
  return [
    html`${wrong} of ${examined} made this mistake. ${corrected} made this very correction, and none made another. `,
    html`It would have saved ${counted(queries.saved, plural(saved, "re-prompt"))}.`,
  ];
}

function AdviceEvidence({ suggestion: { field, evidence, queries } }) {
  const wrong = counted(queries.calls, plural(evidence.calls, "call"));
  const share = percent(evidence.calls, evidence.of);
  const all = counted(queries.of, count(evidence.of));
  return html`${wrong} of ${all} (${share}) were rejected for <code>${field}</code>.`;
}

function Applied({ app, tool, version }) {
  const link = useRef();
  // It takes the place of the button, and so its focus.
  useLayoutEffect(() => {
    if (document.activeElement === document.body) link.current.focus({ preventScroll: true });
  }, []);
  return html`
    <p class="done" role="status">
      Applied as version ${version}. <a ref=${link} href=${linkTo("registry", { app, tool })}>See its history</a>
    </p>
  `;
}
