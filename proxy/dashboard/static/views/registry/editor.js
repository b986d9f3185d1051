// Adds or edits a tool, as YAML or JSON.

import { useAction } from "../../data/action.js";
import { api, toolPath } from "../../data/api.js";
import { refresh, useLoad } from "../../data/load.js";
import { announce } from "../../frame/notice.js";
import { go, linkTo, refine, route } from "../../frame/route.js";
import { html, useRef, useState } from "../../html.js";
import { Card } from "../../parts/card.js";
import { CodeBox, selectLine } from "../../parts/code-box.js";
import { Button, Select } from "../../parts/controls.js";
import { ActionFailure, Loaded } from "../../parts/loaded.js";
import { ConfirmLoss } from "./confirm.js";
import { currentDraft, saveDraft, startDraft, template, useDraft, useDraftCheck } from "./draft.js";
import { PolicyHelp } from "./policy-help.js";
import { Replay } from "./replay.js";
import { Review } from "./review.js";
import { VersionDiff } from "./version-diff.js";

const FORMATS = [
  ["yaml", "YAML"],
  ["json", "JSON"],
];

// `tool` is absent for a new one, and `name` may be too.
export function Editor({ app, name, tool, format, isSettling }) {
  const [draft, setDraft] = useDraft(app, name);
  const original = useLoad(["text", app, name, Boolean(tool), format], async (signal) => {
    if (!tool) return { text: template(name, format) };
    return api(`${toolPath(name)}/text`, { app, format }, { signal });
  });
  const title = tool ? `Edit ${name}` : `Add ${name ?? "a tool"}`;
  // The server reads either form, so the choice is only of the text to start from.
  const choice =
    !draft &&
    !original.data?.as_written &&
    html`<${Select} label="Format" options=${FORMATS} value=${format} onChoose=${(edit) => refine({ edit })} />`;
  const show = (stored) => html`
    <${Form} ...${{ app, name, tool, isSettling, setDraft }} draft=${draft ?? stored} isEdited=${Boolean(draft)} />
  `;
  return html`
    <${Card} title=${title} actions=${choice}>
      <${Loaded} from=${original} what="the definition">${show}<//>
    <//>
  `;
}

function Form({ app, name, tool, draft, isEdited, isSettling, setDraft }) {
  const box = useRef();
  const [isDiscarding, setDiscarding] = useState(false);
  const check = useDraftCheck(app, name, draft.text, isEdited);
  const save = useAction("save", [app, name, draft, tool?.version], async () => {
    const written = await saveDraft(app, name, draft);
    const done =
      written.write === "unchanged"
        ? `Nothing changed in ${written.name}.`
        : `Saved ${written.name} as version ${written.version}.`;
    announce(done, { href: linkTo("try", { app, tool: written.name }), text: "Try a call" });
    // What was typed meanwhile is a draft of the version that was just saved.
    const latest = currentDraft(app, name);
    const isTypedOn = latest && latest.text !== draft.text;
    setDraft(null);
    if (isTypedOn) startDraft(app, written.name, { text: latest.text, version: written.version });
    const edit = isTypedOn ? route.value.params.edit : null;
    if (box.current?.isConnected) go("registry", { app, tool: written.name, edit });
    refresh();
  });
  const marks = [
    ...(check.data?.warnings ?? []).map(({ line, advice }) => ({ line, kind: "reprompted", text: advice })),
    ...(check.data?.errors ?? []).map(({ line, message }) => ({ line, kind: "lost", text: message })),
  ];
  const type = (text) => setDraft({ version: draft.version, text });
  const isOvertaken =
    isEdited && (tool ? !(draft.version >= tool.version) : draft.version !== undefined && !isSettling);
  return html`
    ${isOvertaken && html`<${Overtaken} app=${app} tool=${tool} draft=${draft} setDraft=${setDraft} />`}
    <div class="editing">
      <div>
        <${CodeBox} label="Definition" box=${box} marks=${marks} text=${draft.text} onText=${type} />
        <div class="row">
          <${Button} class="primary" unready=${save.busy} onClick=${save.run}>Save<//>
          <${Button} unready=${!isEdited} onClick=${() => setDiscarding(true)}>Discard changes<//>
          <a class="button" href=${linkTo("registry", { tool: tool?.name })}>Close</a>
        </div>
        <${ActionFailure} error=${save.error} />
        ${
          isDiscarding &&
          html`
          <${ConfirmLoss} title="Discard your changes?" verb="Discard"
            onYes=${() => setDraft(null)} onClose=${() => setDiscarding(false)}>
            They can't be brought back.
          <//>
        `
        }
        <${PolicyHelp} />
      </div>
      <div>
        <${Replay} app=${app} name=${name} text=${draft.text} />
        <${Review} check=${check} isEdited=${isEdited} onLine=${(line) => selectLine(box.current, line)} />
      </div>
    </div>
  `;
}

function Overtaken({ app, tool, draft, setDraft }) {
  const overrule = () => setDraft({ ...draft, version: tool?.version });
  const news = tool ? `Version ${tool.version} was saved` : "The tool was deleted";
  return html`
    <div class="note" role="status">
      <p><b>${news} while you were editing.</b> Your text is still here, and lacks that change.</p>
      ${
        tool &&
        draft.version &&
        html`<${VersionDiff} app=${app} name=${tool.name} from=${draft.version} to=${tool.version} />`
      }
      <p><button type="button" onClick=${overrule}>Let my text replace it</button></p>
    </div>
  `;
}
