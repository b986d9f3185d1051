import { toolPath } from "../../data/api.js";
import { useApi } from "../../data/load.js";
import { html, useState } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Disclosure } from "../../parts/controls.js";
import { moment } from "../../parts/format.js";
import { Loaded } from "../../parts/loaded.js";
import { ConfirmRollback } from "./confirm.js";
import { VersionDiff } from "./version-diff.js";

export function History({ app, name, newest, isDeleted }) {
  const versions = useApi(`${toolPath(name)}/versions`, { app });
  const [wanted, setWanted] = useState(null);

  function state(entry) {
    if (entry.deleted) return html`<span class="badge lost">deleted</span>`;
    if (entry.version === newest) return html`<span class="badge valid">current</span>`;
    return html`<button type="button" onClick=${() => setWanted(entry.version)}>Roll back to this</button>`;
  }

  const row = (entry, before) => html`
    <div class="version" key=${entry.version}>
      <b>v${entry.version}</b>
      <span class="muted grow">${moment(entry.updated_at)}${entry.author && `, by ${entry.author}`}</span>
      ${state(entry)}
      ${
        before &&
        !entry.deleted &&
        html`
        <${Disclosure} name=${`diff ${app} ${name} ${entry.version}`} summary="What changed">
          <${VersionDiff} app=${app} name=${name} from=${before.version} to=${entry.version} />
        <//>
      `
      }
    </div>
  `;
  const onClose = () => setWanted(null);
  return html`
    <${Card} title="History">
      <${Loaded} from=${versions} what="the history">
        ${({ data }) => data.map((entry, at) => row(entry, data[at - 1])).reverse()}
      <//>
    <//>
    ${wanted && html`<${ConfirmRollback} ...${{ app, name, newest, isDeleted, onClose }} version=${wanted} />`}
  `;
}
