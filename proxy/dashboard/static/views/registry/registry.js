import { useApi } from "../../data/load.js";
import { html } from "../../html.js";
import { MissingApp } from "../../parts/empty.js";
import { LoadFailure, Loaded } from "../../parts/loaded.js";
import { DeletedTool, DeletionNote, NoTools, UnknownTool } from "./absent.js";
import { AppliedPolicies } from "./applied.js";
import { Editor } from "./editor.js";
import { ToolList } from "./list.js";
import { Tool } from "./tool.js";

export function Registry({ params }) {
  const { app } = params;
  const live = useApi("tools", { app });
  // Apart from the tools, which are served from memory and can be shown with the database away.
  const gone = useApi("deleted-tools", { app });
  if (live.error?.status === 404) return html`<${MissingApp} app=${app} view="registry" />`;
  const deleted = gone.data?.data ?? [];
  const isSettled = !live.busy && !gone.busy;

  function show({ data: tools }) {
    const name = params.edit ? params.tool : (params.tool ?? tools[0]?.name);
    const tool = tools.find((known) => known.name === name);
    const deletion = deleted.find((known) => known.name === name);
    if (params.edit && tool?.source !== "file") {
      return html`
        ${deletion && !tool && html`<${DeletionNote} name=${name} />`}
        <${Editor} app=${app} name=${name} tool=${tool} format=${params.edit} isSettling=${live.busy} />
        ${name && html`<${AppliedPolicies} app=${app} name=${name} />`}
      `;
    }
    const chosen = html`<${Chosen} key="${app} ${name}" ...${{ app, name, tool, deletion, isSettled }} />`;
    if (!tools.length && !deleted.length) return chosen;
    return html`
      <div class="split">
        <${ToolList} app=${app} tools=${tools} deleted=${deleted} chosen=${name} />
        <div>${chosen}</div>
      </div>
    `;
  }
  return html`
    ${gone.error && !live.error && html`<${LoadFailure} error=${gone.error} what="the deleted tools" />`}
    <${Loaded} from=${live} what="the tools">${show}<//>
  `;
}

function Chosen({ app, name, tool, deletion, isSettled }) {
  if (tool) return html`<${Tool} app=${app} tool=${tool} />`;
  if (deletion) return html`<${DeletedTool} app=${app} deletion=${deletion} />`;
  if (!name) return html`<${NoTools} app=${app} />`;
  // Just after a write, the lists are still those from before it.
  if (!isSettled) return html`<p class="waiting">Loading ${name}…</p>`;
  return html`<${UnknownTool} name=${name} /><${AppliedPolicies} app=${app} name=${name} />`;
}
