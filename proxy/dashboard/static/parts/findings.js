// The faults and repairs of one attempt, each with its line of explanation.

import { html } from "../html.js";
import { Explained } from "./vocabulary.js";

export function Findings({ faults, repairs }) {
  if (!faults.length && !repairs.length) return null;
  const place = (found) => (found.field || found.path) && html`<code>${found.field || found.path}</code> `;
  const fault = (found) => html`<li class="lost">${place(found)}<${Fault} fault=${found} /></li>`;
  const repair = (made) =>
    html`<li class="repaired">${place(made)}<${Explained} list="repairs" name=${made.repair} /></li>`;
  return html`<ul class="marked">${faults.map(fault)}${repairs.map(repair)}</ul>`;
}

function Fault({ fault }) {
  if (fault.rule) return html`<b>rule ${fault.rule}:</b> ${fault.message}`;
  if (fault.message) return html`${fault.message} <span class="tag">${fault.kind}</span>`;
  return html`<${Explained} list="kinds" name=${fault.kind} />`;
}
