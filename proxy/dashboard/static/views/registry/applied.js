// The policies that apply to a tool by their patterns, and the calls that a pattern has reached.

import { toolPath } from "../../data/api.js";
import { useApi } from "../../data/load.js";
import { linkTo } from "../../frame/route.js";
import { html } from "../../html.js";
import { Card } from "../../parts/card.js";
import { LongText } from "../../parts/controls.js";
import { plural } from "../../parts/format.js";
import { LoadFailure, Loaded } from "../../parts/loaded.js";
import { CallRows } from "../calls/calls.js";
import { LintFindings } from "./lint.js";

export function AppliedPolicies({ app, name }) {
  const { data, error } = useApi(`${toolPath(name)}/applied`, { app });
  if (error) return html`<${LoadFailure} error=${error} what="the policies that apply" />`;
  return data?.data.map(
    (other) => html`
      <${Card} title=${`The policy of ${other.name} applies too`}>
        <p>
          <a href=${linkTo("registry", { app, tool: other.name })}>${other.name}</a> matches it by${" "}
          <code>${other.matched_by.join(", ")}</code>.${" "}
          ${other.file ? `It is declared in ${other.file}.` : `This is version ${other.version}.`}
        </p>
        <${LongText} label=${`The policy of ${other.name}`} text=${other.text} />
        ${other.warnings.length > 0 && html`<${LintFindings} warnings=${other.warnings} />`}
      <//>
    `,
  );
}

export function GovernedCalls({ app, name }) {
  const query = { app, policy: name };
  const show = ({ data, total }) => {
    if (!total) return html`<p class="muted">It has applied to no call in the journal.</p>`;
    return html`
      <${CallRows} calls=${data} />
      <p><a href=${linkTo("calls", { ...query, days: null })}>${plural(total, "call")} in all</a></p>
    `;
  };
  return html`
    <${Card} title="Calls that it governed">
      <${Loaded} from=${useApi("calls", { ...query, limit: 5 })} what="the calls">${show}<//>
    <//>
  `;
}
