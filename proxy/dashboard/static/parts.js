// Pieces that the views share.

import { h, show } from "./dom.js";

export const OUTCOMES = {
  valid: "Right first time",
  repaired: "Repaired",
  reprompted: "Re-prompted",
  withdrawn: "Withdrawn",
  exhausted: "Exhausted",
  denied: "Denied",
  invalid: "Invalid (shadow)",
  unchecked: "Unchecked",
};

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${(share * 100).toFixed(1)}%`);
export const moment = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
export const code = (text) => h("code", {}, text);
export const json = (value) => h("pre", {}, JSON.stringify(value, null, 2));
export const badge = (outcome) => h("span", { class: `badge ${outcome}` }, outcome);
export const toolName = (row) => (row.app === "default" ? row.tool : `${row.app}/${row.tool}`);
export const problem = (error) => h("p", { class: "problem", role: "alert" }, error.message);

export function card(title, ...children) {
  return h("section", { class: "card" }, title && h("h2", {}, title), children);
}

export function empty(title, ...lines) {
  return h(
    "section",
    { class: "card empty" },
    h("h2", {}, title),
    lines.map((line) => h("p", {}, line)),
  );
}

// A heading that starts with ">" makes a column of figures.
export function table(headings, rows) {
  const cell = (tag, column, content) => h(tag, { class: headings[column][0] === ">" && "figure" }, content);
  const head = h(
    "tr",
    {},
    headings.map((text, column) => cell("th", column, text.replace(/^>/, ""))),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((content, column) => cell("td", column, content)),
    ),
  );
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

export function outcomeBar(row) {
  const present = Object.keys(OUTCOMES).filter((outcome) => row[outcome]);
  const title = present.map((outcome) => `${OUTCOMES[outcome]}: ${count(row[outcome])}`).join("\n");
  return h(
    "div",
    { class: "bar", title },
    present.map((name) => h("i", { class: name, style: { flexGrow: row[name] } })),
  );
}

export function select(label, options, chosen, onchange) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === (chosen ?? "") }, text));
  return h("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, items);
}

// A button that shows, in its own place, what its action returns or why it failed.
export function action(label, run, properties = {}) {
  const place = h("span", { class: "action" });
  const button = h("button", { type: "button", ...properties, onclick: press }, label);
  async function press() {
    button.disabled = true;
    try {
      show(place, await run());
    } catch (error) {
      button.disabled = false;
      show(place, button, problem(error));
    }
  }
  show(place, button);
  return place;
}
