import { html } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Findings } from "../../parts/findings.js";
import { ActionFailure } from "../../parts/loaded.js";
import { Outcome, useVocabulary } from "../../parts/vocabulary.js";
import { wordDiff } from "../../parts/word-diff.js";
import { HISTORY_HINT } from "./fields.js";

const MODES = {
  shadow: "This tool is in shadow mode: the app gets the call as it was sent, and the journal notes the rest.",
  off: "Checking is off for this tool: the app gets the call as it was sent.",
};
const LACKS = {
  history: html`the earlier calls. Give them as <code>${HISTORY_HINT}</code>, or as <code>[]</code> if there were none`,
  parameters: "the schema in the request, as none is registered. Give it under that title",
  caller: "the caller, whom only a real request names",
  limit: "what the limit has used, which only a real call reads",
  service: "the service's answer, which only a real call gets",
  "no-values": "the recorded call, whose arguments were not kept",
  shortened: "the recorded call, whose arguments were too long to keep",
  "no-schema": "the schema of its request, which was not kept",
  "not-about-arguments": "the rest of its request and reply, on which its outcome turned",
};

export function Verdict({ check, sent, name }) {
  const { data, error } = check;
  const title = html`Result ${data && html`<${Badge} result=${data} />`}`;
  return html`
    <div role="status" aria-busy=${Boolean(check.busy)}>
      <${Card} title=${title}>
        ${!check.hasRun && html`<p class="muted">Press Check to see what the app gets, or the model is told.</p>`}
        ${check.busy && html`<p class="muted">Checking…</p>`}
        <${Failure} error=${error} />
        ${data && html`<${Result} result=${data} sent=${sent} name=${name} />`}
      <//>
    </div>
  `;
}

// With no model to ask again, the check says `invalid` where the proxy would re-prompt.
function Badge({ result }) {
  const { term } = useVocabulary();
  const { outcome, ending } = result;
  if (result.lacks.length) return html`<span class="badge unchecked">Not checked</span>`;
  if (outcome === "invalid" && !ending) return html`<span class="badge reprompted">Would be re-prompted</span>`;
  const wouldBe = result.mode === "shadow" && term("would_be", outcome);
  const own = wouldBe?.explanation
    ? html`<span class="badge ${outcome}">${wouldBe.label}</span>`
    : html`<${Outcome} name=${outcome} />`;
  return [own, result.shadow_rules && html`<span class="badge reprompted">Breaks a shadow rule</span>`];
}

function Result({ result, sent, name }) {
  const { delivered, feedback, ending } = result;
  const { term } = useVocabulary();
  const needsReason = ending && ending !== "delivered" && result.mode === "enforce";
  const isFallback = delivered && ["denied", "fallback", "sibling"].includes(ending);
  const [before, after] = isFallback ? [sent, delivered.arguments] : wordDiff(sent, delivered?.arguments ?? sent);
  const lack = ({ what, rules }) =>
    html`<p class="note">${rules.length ? html`<b>${rules.join(", ")}</b> needs` : "This needs"} ${LACKS[what]}.</p>`;
  const whoIsTold = ["denied", "held"].includes(ending) ? "App is told" : "Model is told";
  const end = html`
    ${feedback && !isFallback && html`<dt>${whoIsTold}</dt><dd><blockquote>${feedback}</blockquote></dd>`}
    <dt>App gets</dt>
    <dd>
      ${isFallback && html`<p>The fallback, which toolmend makes:</p>`}
      ${delivered && (isFallback || delivered.name !== name) && html`<p><b>${delivered.name}</b></p>`}
      ${delivered ? html`<pre>${after}</pre>` : html`<b>Nothing of this call.</b>`}
      ${needsReason && html`<p>${term("endings", ending).explanation}</p>`}
    </dd>
  `;
  return html`
    ${result.problems.length > 0 && html`<${Problems} problems=${result.problems} />`}
    ${MODES[result.mode] && html`<p class="note">${MODES[result.mode]}</p>`}
    ${result.approval_rules && html`<p class="note">It needs approval for: ${result.approval_rules.join(", ")}.</p>`}
    ${
      result.shadow_rules &&
      html`
      <p class="note">It breaks <b>${result.shadow_rules.join(", ")}</b>, which is in shadow and only recorded.</p>
    `
    }
    ${result.lacks.map(lack)}
    <dl class="pairs story">
      <dt>Model sent</dt>
      <dd><pre>${before}</pre><${Findings} faults=${result.violations} repairs=${result.repairs} /></dd>
      ${!result.lacks.length && end}
    </dl>
  `;
}

function Failure({ error }) {
  if (error?.problems?.length) return html`<${Problems} problems=${error.problems} />`;
  return html`<${ActionFailure} error=${error} />`;
}

function Problems({ problems }) {
  const problem = ({ place, line, message }) =>
    html`<li>${line && `Line ${line}: `}${place && html`<code>${place}</code> `}${message}</li>`;
  return html`
    <div class="failure" role="alert"><b>This can't be used as it is.</b><ul>${problems.map(problem)}</ul></div>
  `;
}
