// One tool: what it is, what lint says of it, and how each version did.

import { toolPath } from "../../data/api.js";
import { useApi } from "../../data/load.js";
import { linkTo } from "../../frame/route.js";
import { html, useState } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Disclosure, LongText } from "../../parts/controls.js";
import { useOutcomeColumns } from "../../parts/figures.js";
import { Loaded } from "../../parts/loaded.js";
import { Wrapped } from "../../parts/names.js";
import { Table } from "../../parts/table.js";
import { versionName } from "../compare.js";
import { AppliedPolicies, GovernedCalls } from "./applied.js";
import { ConfirmDelete } from "./confirm.js";
import { History } from "./history.js";
import { LintFindings } from "./lint.js";

export function Tool({ app, tool }) {
  const { name } = tool;
  const [isDeleting, setDeleting] = useState(false);
  const inFile = tool.source === "file";
  const text = useApi(`${toolPath(name)}/text`, { app });
  const actions = html`
    ${!inFile && html`<a class="button primary" href=${linkTo("registry", { tool: name, edit: "yaml" })}>Edit</a>`}
    <a class="button" href=${linkTo("try", { tool: name })}>Try a call</a>
    <a class="button" href=${linkTo("calls", tool.match ? { app, policy: name } : { app, tool: name })}>Its calls</a>
    ${!inFile && html`<button type="button" onClick=${() => setDeleting(true)}>Delete</button>`}
  `;
  const definition = (stored) => html`
    ${inFile && html`<p class="note">Read-only: it is declared in <code>${stored.file}</code>. Change it there.</p>`}
    <${Disclosure} name="definition" summary="Schema and policy" startsOpen>
      <${LongText} label="Schema and policy" text=${stored.text} />
    <//>
  `;
  return html`
    <${Card} title=${html`<span><${Wrapped} name=${name} /></span>`} actions=${actions}>
      ${tool.description && html`<p>${tool.description}</p>`}
      <${Loaded} from=${text} what="the definition">${definition}<//>
    <//>
    <${AppliedPolicies} app=${app} name=${name} />
    <${Lint} app=${app} name=${name} />
    <${tool.match ? GovernedCalls : Versions} app=${app} name=${name} />
    ${!inFile && html`<${History} app=${app} name=${name} newest=${tool.version} />`}
    ${isDeleting && html`<${ConfirmDelete} app=${app} tool=${tool} onClose=${() => setDeleting(false)} />`}
  `;
}

function Lint({ app, name }) {
  return html`
    <${Card} title="Lint">
      <${Loaded} from=${useApi(toolPath(name), { app })} what="the findings">
        ${({ warnings }) => html`<${LintFindings} warnings=${warnings} />`}
      <//>
    <//>
  `;
}

function Versions({ app, name }) {
  const compared = linkTo("compare", { app, days: null, of: `versions/${app}/${name}` });
  const show = (stats) => {
    if (!stats.tools.length) return html`<p class="muted">The journal has no calls of this tool yet.</p>`;
    return html`<${VersionTable} stats=${stats} />`;
  };
  return html`
    <${Card} title="Calls by version" actions=${html`<a class="button" href=${compared}>Compare two</a>`}>
      <${Loaded} from=${useApi("stats", { app, tool: name })} what="the statistics">${show}<//>
    <//>
  `;
}

function VersionTable({ stats }) {
  const version = { title: "Version", kind: "name", cell: versionName };
  // These figures are of all that is kept, so their links must not take the period along.
  const unbounded = (row) => ({ ...row, query: { ...row.query, days: null } });
  const rows = stats.tools.flatMap((tool) => tool.versions).map(unbounded);
  return html`<${Table} columns=${[version, ...useOutcomeColumns(stats)]} rows=${rows} />`;
}
