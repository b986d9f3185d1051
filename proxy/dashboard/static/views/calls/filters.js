import { refine } from "../../frame/route.js";
import { html } from "../../html.js";
import { Button, SearchBox, Select } from "../../parts/controls.js";
import { hour } from "../../parts/format.js";
import { useVocabulary } from "../../parts/vocabulary.js";

const OF_HEADER = ["app", "days"];
const WITH_CONTROL = ["outcome", "tool", "tool_contains", "model", "model_contains", "id"];

// Filters that come with a link have no control, and are shown as chips.
const CHIPS = new Map([
  ["field", (field) => (field ? `field: ${field}` : "field: the whole call")],
  ["kind", (kind) => `fault: ${kind}`],
  ["since", (time) => `from ${hour(time)}`],
  ["until", (time) => `before ${hour(time)}`],
  ["counted", () => "as Overview counts"],
  ["answer", (is) => (is === "true" ? "answers" : "tool calls")],
  ["tool_version", (versions) => `version: ${versions}`],
  ["rule_result", (result) => (result === "any" ? "passed or broken" : result.replaceAll("_", " "))],
  ["turn", (turn) => (turn === "any" ? "one row for each turn" : `turns: ${turn.replaceAll(",", ", ")}`)],
  ["offered", (tool) => `that offered ${tool}`],
  ["offered_version", (version) => `with the schema ${version.slice(0, 7)}`],
  ["schema_version", (version) => `schema: ${version.slice(0, 7)}`],
  ["result", (result) => (result === "failed" ? "whose result was an error" : "repeated in vain")],
  ["retried", () => "with a retry"],
  ["finding", (finding) => (finding === "repair" ? "where it was repaired" : "where it was not repaired")],
  ["suggestion", () => "behind a suggestion"],
]);

export const filtersIn = (params) => Object.keys(params).filter((key) => !OF_HEADER.includes(key));

export function clearFilters(params) {
  refine(Object.fromEntries(filtersIn(params).map((key) => [key, null])));
}

export function Filters({ params, names }) {
  // A figure's query ends with what is particular to it, which is what the operator looks for first.
  const chips = filtersIn(params)
    .filter((key) => !WITH_CONTROL.includes(key))
    .reverse();
  const chip = (key) => html`<${Chip} name=${key} value=${params[key]} />`;
  const typeId = (id) => refine({ id: id || null }, { typed: true });
  return html`
    <div class="filters" role="search">
      <${OutcomeFilter} value=${params.outcome} />
      <${NameFilter} label="Tool" name="tool" params=${params} names=${names?.tools ?? []} />
      <${NameFilter} label="Model" name="model" params=${params} names=${names?.models ?? []} />
      <${SearchBox} label="Request or trace id" value=${params.id} onText=${typeId} />
      <${Button} unready=${!filtersIn(params).length} onClick=${() => clearFilters(params)}>Clear filters<//>
    </div>
    ${chips.length > 0 && html`<div class="chips">${chips.map(chip)}</div>`}
  `;
}

function OutcomeFilter({ value }) {
  const { outcomes, groups, term } = useVocabulary();
  const options = [
    ["", "Any outcome"],
    ...outcomes.map(({ name, label }) => [name, label]),
    ...groups.map((group) => [group.outcomes.join(), group.label]),
  ];
  if (value && !options.some(([option]) => option === value)) {
    options.push([
      value,
      value
        .split(",")
        .map((name) => term("outcomes", name).label)
        .join(", "),
    ]);
  }
  const choose = (outcome) => refine({ outcome });
  return html`<${Select} label="Outcome" options=${options} value=${value} onChoose=${choose} />`;
}

// A link names exactly one tool or model. What is typed matches any part of a name.
function NameFilter({ label, name, params, names }) {
  const partial = `${name}_contains`;
  const type = (text) => refine({ [name]: null, [partial]: text || null }, { typed: true });
  return html`<${SearchBox} label=${label} names=${names} value=${params[partial] ?? params[name]} onText=${type} />`;
}

function Chip({ name, value }) {
  const text = CHIPS.get(name)?.(value) ?? `${name}: ${value}`;
  return html`
    <button type="button" class="chip" aria-label="Remove the filter ${text}" onClick=${() => refine({ [name]: null })}>
      ${text} <span aria-hidden="true">×</span>
    </button>
  `;
}
