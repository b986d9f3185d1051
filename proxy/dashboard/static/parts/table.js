// A table that says when it shows only its first rows. On a narrow screen each row becomes a block.

import { useKept } from "../data/store.js";
import { html } from "../html.js";
import { Card } from "./card.js";
import { SearchBox, contains } from "./controls.js";
import { count } from "./format.js";

const FIRST_ROWS = 10;

// A column is `{ title, cell, kind, hint }`, where `kind` is a class: "name", "figure" or "wide".
export function Table({ columns, rows }) {
  const heading = ({ title, kind, hint }) => html`<th scope="col" class=${kind} title=${hint}>${title}</th>`;
  const cells = (row) =>
    columns.map(({ title, kind, cell }) => html`<td class=${kind} data-title=${title}>${cell(row)}</td>`);
  return html`
    <table>
      <thead><tr>${columns.map(heading)}</tr></thead>
      <tbody>${rows.map((row) => html`<tr>${cells(row)}</tr>`)}</tbody>
    </table>
  `;
}

// `textOf` gives what the filter looks at in a row. `total` may be more than the server sent.
export function TableCard({ title, noun, columns, rows, textOf, actions, total = rows.length }) {
  const [showsAll, setShowsAll] = useKept(`all ${noun}`, false);
  const [part, setPart] = useKept(`filter ${noun}`, "");
  const matching = rows.filter((row) => contains(textOf(row), part));
  const shown = showsAll ? matching : matching.slice(0, FIRST_ROWS);
  const isLong = rows.length > FIRST_ROWS || part !== "";
  const filter = html`<${SearchBox} label="Filter ${noun}" value=${part} onText=${setPart} />`;
  const toggle = html`
    <button type="button" onClick=${() => setShowsAll(!showsAll)}>
      ${showsAll ? `Show the first ${FIRST_ROWS}` : `Show all ${count(matching.length)}`}
    </button>
  `;
  return html`
    <${Card} title=${title} actions=${(isLong || actions) && [isLong && filter, actions]}>
      <${Table} columns=${columns} rows=${shown} />
      ${
        isLong &&
        html`
        <p class="row">
          <span class="muted">${count(shown.length)} of ${count(total)} ${noun}</span>
          ${matching.length > FIRST_ROWS && toggle}
        </p>
      `
      }
    <//>
  `;
}
