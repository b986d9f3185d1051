// Steps that are confirmed first. Each write names the version that the operator was shown.

import { useAction } from "../../data/action.js";
import { api, ifVersion, toolPath } from "../../data/api.js";
import { refresh } from "../../data/load.js";
import { announce } from "../../frame/notice.js";
import { refine } from "../../frame/route.js";
import { html } from "../../html.js";
import { Button } from "../../parts/controls.js";
import { Dialog } from "../../parts/dialog.js";
import { ActionFailure } from "../../parts/loaded.js";
import { VersionDiff } from "./version-diff.js";

// `write` resolves to the message that says it is done.
function Confirm({ title, verb, version, write, onClose, children }) {
  const action = useAction("confirmed write", [title, version], async () => {
    announce(await write());
    onClose();
    refresh();
  });
  // The second click of a double click on the button that opened the dialog confirms nothing.
  const confirm = (event) => event.detail > 1 || action.run();
  function cancel() {
    action.forget();
    onClose();
  }
  return html`
    <${Dialog} title=${title} onClose=${cancel} wide>
      ${children}
      <${ActionFailure} error=${action.error} />
      <div class="row end">
        <button type="button" autofocus onClick=${cancel}>Cancel</button>
        <${Button} class="primary" unready=${action.busy} onClick=${confirm}>${verb}<//>
      </div>
    <//>
  `;
}

// The newest version of a deleted tool is its deletion.
export function ConfirmRollback({ app, name, newest, version, isDeleted, onClose }) {
  const verb = isDeleted ? "Restore" : "Roll back";
  const title = `${verb} ${name} to version ${version}?`;
  async function write() {
    const request = { method: "POST", body: JSON.stringify({ version }), headers: ifVersion(newest) };
    const written = await api(`${toolPath(name)}/rollback`, { app }, request);
    return `${name} is back to what version ${version} held, as version ${written.version}.`;
  }
  return html`
    <${Confirm} title=${title} verb=${verb} version=${newest} write=${write} onClose=${onClose}>
      <p>These changes go live at once, as a new version.</p>
      <${VersionDiff} app=${app} name=${name} from=${newest} to=${version} />
    <//>
  `;
}

export function ConfirmDelete({ app, tool: { name, version }, onClose }) {
  async function write() {
    await api(toolPath(name), { app }, { method: "DELETE", headers: ifVersion(version) });
    refine({ tool: name });
    return `Deleted ${name}.`;
  }
  return html`
    <${Confirm} title=${`Delete ${name}?`} verb="Delete" version=${version} write=${write} onClose=${onClose}>
      <p>Its policy stops at once, and its calls are checked against the schema in each request alone.</p>
      <p>The history stays, so you can restore version ${version} later.</p>
    <//>
  `;
}

// For a step that throws typed text away.
export function ConfirmLoss({ title, verb, onYes, onClose, children }) {
  function confirm(event) {
    if (event.detail > 1) return;
    onClose();
    onYes();
  }
  return html`
    <${Dialog} title=${title} onClose=${onClose}>
      <p>${children}</p>
      <div class="row end">
        <button type="button" autofocus onClick=${onClose}>Keep it</button>
        <button type="button" class="primary" onClick=${confirm}>${verb}</button>
      </div>
    <//>
  `;
}
