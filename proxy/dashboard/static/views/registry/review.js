// What the server makes of a draft: its errors, its changes and lint's advice.

import { html } from "../../html.js";
import { LineDiff } from "../../parts/line-diff.js";
import { Loaded } from "../../parts/loaded.js";
import { LintFindings } from "./lint.js";

// The place of a syntax error is its line again.
const place = (found) => found.place && !found.place.startsWith("line ") && html`<code>${found.place}</code>`;

export function Review({ check, isEdited, onLine }) {
  const at = ({ line }) =>
    line && html`<button type="button" class="line" onClick=${() => onLine(line)}>Line ${line}</button> `;
  const error = (found) => html`
    <li class="lost">${at(found)}${place(found)}<div>${found.message}</div></li>
  `;

  function show({ errors, warnings, diff }) {
    if (errors.length) return html`<h3>Errors</h3><div role="alert"><ul class="marked">${errors.map(error)}</ul></div>`;
    return html`
      ${isEdited && diff && html`<h3>Your changes</h3><${LineDiff} lines=${diff} />`}
      <h3>Lint</h3>
      <${LintFindings} warnings=${warnings} lead=${at} />
    `;
  }
  return html`<${Loaded} from=${check} what="the check">${show}<//>`;
}
