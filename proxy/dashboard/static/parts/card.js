import { html } from "../html.js";

// `actions` stand opposite the title.
export function Card({ title, actions, children }) {
  return html`
    <section class="card">
      <div class="card-head"><h2>${title}</h2>${actions && html`<div class="row">${actions}</div>`}</div>
      ${children}
    </section>
  `;
}

export function Empty({ title, children }) {
  return html`<section class="card empty"><h2>${title}</h2>${children}</section>`;
}
