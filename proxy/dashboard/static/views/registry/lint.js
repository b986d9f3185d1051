import { html } from "../../html.js";

// Lint's advice marks code with backticks.
const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));

// `lead` draws something before each finding.
export function LintFindings({ warnings, lead }) {
  if (!warnings.length) return html`<p class="muted">No findings.</p>`;
  const item = (found) => html`
    <li class="reprompted">
      ${lead?.(found)}<code>${found.path}</code> <b>${found.name}</b> <span class="tag">${found.severity}</span>
      <div>${withCode(found.advice)}</div>
    </li>
  `;
  return html`<ul class="marked">${warnings.map(item)}</ul>`;
}
