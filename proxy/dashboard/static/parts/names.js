import { route } from "../frame/route.js";
import { html } from "../html.js";

export function toolName({ app, tool }) {
  const appIsPlain = app === (route.value.params.app ?? "default");
  return appIsPlain ? tool : `${app}/${tool}`;
}

// Long names often differ only at their end, so they wrap, best after an underscore, and are never cut.
export function Wrapped({ name }) {
  return name.split(/(?<=_)(?!_)/).map((piece) => html`${piece}<wbr />`);
}

export function ToolName({ row }) {
  return html`<${Wrapped} name=${toolName(row)} />${row.answer && html` <span class="tag">answer</span>`}`;
}

export function FieldName({ field }) {
  return field ? html`<code>${field}</code>` : "the whole call";
}
