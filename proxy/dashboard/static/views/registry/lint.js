import { html } from "../../html.js";

// Lint's advice marks code with backticks.
const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));

export function Advice({ found }) {
  return html`
    <code>${found.path}</code> <b>${found.name}</b> ${found.severity && html`<span class="tag">${found.severity}</span>`}
    <div>${withCode(found.advice)}</div>
  `;
}
