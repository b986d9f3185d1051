import { toolPath } from "../../data/api.js";
import { useApi } from "../../data/load.js";
import { html } from "../../html.js";
import { LineDiff } from "../../parts/line-diff.js";
import { Loaded } from "../../parts/loaded.js";

export function VersionDiff({ app, name, from, to }) {
  return html`
    <${Loaded} from=${useApi(`${toolPath(name)}/diff`, { app, from, to })} what="the changes">
      ${({ lines }) => html`<${LineDiff} lines=${lines} />`}
    <//>
  `;
}
