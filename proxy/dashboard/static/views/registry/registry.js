import { useApi } from "../../data/load.js";
import { linkTo } from "../../frame/route.js";
import { html } from "../../html.js";
import { Empty } from "../../parts/card.js";
import { MissingApp } from "../../parts/empty.js";
import { LoadFailure, Loaded } from "../../parts/loaded.js";
import { Editor } from "./editor.js";
import { ToolList } from "./list.js";
import { AbsentTool, Tool } from "./tool.js";

export function Registry({ params }) {
  const { app } = params;
  const tools = useApi("tools", { app });
  // Apart from the tools, which are served from memory and can be shown with the database away.
  const deleted = useApi("deleted-tools", { app });
  if (tools.error?.status === 404) return html`<${MissingApp} app=${app} view="registry" />`;

  function show({ data: live }) {
    const gone = deleted.data?.data ?? [];
    const name = params.edit ? params.tool : (params.tool ?? live[0]?.name);
    const chosen = html`
      <${Chosen} key="${app} ${name}" ...${{ app, name, deleted }} format=${params.edit} tools=${live} />
    `;
    const hasList = live.length + gone.length > 0 && !params.edit;
    if (!hasList) return chosen;
    return html`
      <div class="split">
        <${ToolList} app=${app} tools=${live} deleted=${gone} chosen=${name} />
        <div>${chosen}</div>
      </div>
    `;
  }
  return html`
    ${deleted.error && !tools.error && html`<${LoadFailure} error=${deleted.error} what="the deleted tools" />`}
    <${Loaded} from=${tools} what="the tools">${show}<//>
  `;
}

function Chosen({ app, name, format, tools, deleted }) {
  const tool = tools.find((known) => known.name === name);
  if (format && tool?.source !== "file")
    return html`<${Editor} app=${app} name=${name} tool=${tool} format=${format} />`;
  if (tool) return html`<${Tool} app=${app} tool=${tool} />`;
  if (name) return html`<${AbsentTool} app=${app} name=${name} deleted=${deleted} />`;
  const command = app === "default" ? "toolmend tools put tools.yaml" : `toolmend tools put tools.yaml --app ${app}`;
  return html`
    <${Empty} title="No tools are registered">
      <p>Calls are still checked against the schemas in each request.</p>
      <p>Register a tool to add limits, defaults, aliases and rules.</p>
      <p><a class="button primary" href=${linkTo("registry", { edit: "yaml" })}>Add a tool</a></p>
      <p>Or run <code>${command}</code></p>
    <//>
  `;
}
