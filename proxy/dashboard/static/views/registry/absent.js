// A name that the registry does not have, or no longer has.

import { linkTo } from "../../frame/route.js";
import { html, useState } from "../../html.js";
import { Empty } from "../../parts/card.js";
import { moment } from "../../parts/format.js";
import { ConfirmRollback } from "./confirm.js";
import { History } from "./history.js";

export function UnknownTool({ name }) {
  return html`
    <${Empty} title=${`${name} is not registered`}>
      <p>Its calls are checked against the schema in each request. Register it to give it a policy of its own.</p>
      <p class="row">
        <a class="button primary" href=${linkTo("registry", { tool: name, edit: "yaml" })}>Register it</a>
        <a class="button" href=${linkTo("registry")}>Back to the registry</a>
      </p>
    <//>
  `;
}

export function DeletedTool({ app, deletion }) {
  const { name, author, version: newest, restore_version: version } = deletion;
  const [isRestoring, setRestoring] = useState(false);
  const onClose = () => setRestoring(false);
  return html`
    <${Empty} title=${`${name} was deleted`}>
      <p>${moment(deletion.deleted_at)}${author && `, by ${author}`}</p>
      <p class="row">
        <button type="button" class="primary" onClick=${() => setRestoring(true)}>Restore version ${version}</button>
        <a class="button" href=${linkTo("registry")}>Back to the registry</a>
      </p>
    <//>
    <${History} app=${app} name=${name} newest=${newest} isDeleted />
    ${isRestoring && html`<${ConfirmRollback} ...${{ app, name, newest, version, onClose }} isDeleted />`}
  `;
}

export function DeletionNote({ name }) {
  const history = html`<a href=${linkTo("registry", { tool: name })}>See its history, or restore it.</a>`;
  return html`<p class="note">A tool named ${name} was deleted. ${history}</p>`;
}

export function NoTools({ app }) {
  const ofApp = app === "default" ? "" : ` --app ${app}`;
  return html`
    <${Empty} title="No tools are registered">
      <p>Calls are still checked against the schemas in each request.</p>
      <p>Register a tool to add limits, defaults, aliases and rules.</p>
      <p><a class="button primary" href=${linkTo("registry", { edit: "yaml" })}>Add a tool</a></p>
      <p>Or run <code>toolmend tools put tools.yaml${ofApp}</code></p>
    <//>
  `;
}
