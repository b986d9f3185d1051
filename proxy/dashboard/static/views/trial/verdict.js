import { html } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Findings } from "../../parts/findings.js";
import { ActionFailure } from "../../parts/loaded.js";
import { Outcome, useVocabulary } from "../../parts/vocabulary.js";
import { wordDiff } from "../../parts/word-diff.js";

const MODES = {
  shadow: "This tool is in shadow mode: the app gets the call as it was sent, and the journal notes the rest.",
  off: "Checking is off for this tool: the app gets the call as it was sent.",
};

export function Verdict({ check, sent }) {
  const { data, error } = check;
  const title = html`Result ${data && html`<${Badge} result=${data} />`}`;
  return html`
    <div role="status" aria-busy=${Boolean(check.busy)}>
      <${Card} title=${title}>
        ${!check.hasRun && html`<p class="muted">Press Check to see what the app gets, or the model is told.</p>`}
        ${check.busy && html`<p class="muted">Checking…</p>`}
        <${Failure} error=${error} />
        ${data && html`<${Result} result=${data} sent=${sent} />`}
      <//>
    </div>
  `;
}

// With no model to ask again, the check says `invalid` where the proxy would re-prompt.
function Badge({ result }) {
  const isRejected = result.outcome === "invalid" && !result.ending;
  return isRejected
    ? html`<span class="badge reprompted">Would be re-prompted</span>`
    : html`<${Outcome} name=${result.outcome} />`;
}

function Result({ result, sent }) {
  const { delivered, feedback, ending } = result;
  const { term } = useVocabulary();
  const needsReason = ending && ending !== "delivered" && result.mode === "enforce";
  const [before, after] = wordDiff(sent, delivered?.arguments ?? sent);
  return html`
    ${result.problems.length > 0 && html`<${Problems} problems=${result.problems} />`}
    ${MODES[result.mode] && html`<p class="note">${MODES[result.mode]}</p>`}
    ${result.approval_rules && html`<p class="note">It needs approval for: ${result.approval_rules.join(", ")}.</p>`}
    ${
      result.not_checked &&
      html`<p class="note">Only a real call is checked against: ${result.not_checked.join(", ")}.</p>`
    }
    <dl class="pairs story">
      <dt>Model sent</dt>
      <dd><pre>${before}</pre><${Findings} faults=${result.violations} repairs=${result.repairs} /></dd>
      ${feedback && html`<dt>Model is told</dt><dd><blockquote>${feedback}</blockquote></dd>`}
      <dt>App gets</dt>
      <dd>
        ${delivered ? html`<pre>${after}</pre>` : html`<b>Nothing of this call.</b>`}
        ${needsReason && html`<p>${term("endings", ending).explanation}</p>`}
      </dd>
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
