// Tries a call with no model.

import { useAction } from "../../data/action.js";
import { api, toolPath } from "../../data/api.js";
import { pauseInTyping, useApi, useLoad } from "../../data/load.js";
import { useKept } from "../../data/store.js";
import { go } from "../../frame/route.js";
import { html, useLayoutEffect, useState } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Button } from "../../parts/controls.js";
import { LoadFailure } from "../../parts/loaded.js";
import { postDraft, startDraft, useDraft } from "../registry/draft.js";
import { ConfirmLoss } from "../registry/confirm.js";
import { CallFields, DefinitionField, HistoryField, SchemaField } from "./fields.js";
import { Verdict } from "./verdict.js";

const unlessBlank = (text) => (text.trim() ? text : undefined);

// A link fills the form, and has a form of its own. Until they are typed, `name` and `arguments` follow the registry.
function useForm({ tool, arguments: given, answer, call }) {
  const blank = { history: "", parameters: "", definition: "" };
  const fromLink = { name: tool, arguments: given, answer: answer === "true", ...blank };
  const [form, setForm] = useKept(JSON.stringify(["trial", tool, given, call]), fromLink, { outlastsReload: true });
  return [form, (changes) => setForm({ ...form, ...changes })];
}

function useExample(app, name, tool, definition) {
  return useLoad(["example", app, name, tool?.version, definition], async (signal) => {
    if (definition) {
      await pauseInTyping();
      return (await postDraft("check", { app }, name || undefined, definition, signal)).example ?? "";
    }
    if (!tool) return "";
    return (await api(`${toolPath(name)}/example`, { app }, { signal })).arguments;
  });
}

export function Trial({ params }) {
  const { app } = params;
  const [form, change] = useForm(params);
  const listing = useApi("tools", { app });
  const tools = listing.data?.data;
  const name = form.name ?? tools?.[0]?.name ?? "";
  const known = tools ?? [];
  const tool = known.find((one) => one.name === name);
  const definition = unlessBlank(form.definition);
  const example = useExample(app, name, tool, definition);
  // An example that comes late must not land under the cursor.
  const [editing, setEditing] = useState();
  const sent = form.arguments ?? editing ?? example.data ?? "";
  const body = { name, arguments: sent, tool: definition, history: unlessBlank(form.history), answer: form.answer };
  body.parameters = unlessBlank(form.parameters);
  if (params.call) body.call = Number(params.call);
  const request = { method: "POST", body: JSON.stringify(body) };
  const check = useAction("check", [app, body], () => api("check", { app }, request));
  // A policy or a setting may have changed since the verdict.
  useLayoutEffect(() => void (check.hasRun && check.run()), [listing.data]);
  const [draft] = useDraft(app, name);
  const [isAsking, setAsking] = useState(false);
  const awaitsExample = form.arguments === undefined && example.data === undefined && !example.error;
  const hasOtherExample = example.data && example.data !== sent;
  const lacks = (wanted) => check.data?.lacks.some(({ what }) => what === wanted) ?? false;
  const isRecorded = params.call && name === params.tool;
  const saveOrAsk = () => (draft && draft.text !== definition ? setAsking(true) : save());
  const canSave = definition && name && tool?.source !== "file";

  function submit(event) {
    event.preventDefault();
    check.run();
  }

  function save() {
    startDraft(app, name, { text: definition, version: tool?.version });
    go("registry", { app, tool: name, edit: "yaml" });
  }

  return html`
    ${listing.error && html`<${LoadFailure} error=${listing.error} what="the tools" />`}
    ${example.error && !listing.error && html`<${LoadFailure} error=${example.error} what="an example" />`}
    <div class="halves">
      <${Card} title="Try a call, with no model">
        <form class="stacked" onSubmit=${submit}>
          <${CallFields} ...${{ name, sent, change }} isAnswer=${form.answer} tools=${known} onEditing=${setEditing} />
          ${isRecorded && html`<p class="muted">With the schema and the tools of its request.</p>`}
          <${HistoryField} text=${form.history} change=${change} isWanted=${lacks("history")} />
          <${SchemaField} text=${form.parameters} change=${change} isWanted=${lacks("parameters")} />
          <${DefinitionField} text=${form.definition} isNeeded=${tools?.length === 0} change=${change}>
            <${Button} unready=${!canSave} onClick=${saveOrAsk}>Save this definition…<//>
          <//>
          <div class="row">
            <${Button} type="submit" class="primary" unready=${awaitsExample}>Check<//>
            <${Button} unready=${!hasOtherExample} onClick=${() => change({ arguments: undefined })}>Use an example<//>
          </div>
        </form>
      <//>
      <${Verdict} check=${check} sent=${sent} name=${name} />
    </div>
    ${
      isAsking &&
      html`
      <${ConfirmLoss} title=${`Replace your draft of ${name}?`} verb="Replace"
        onYes=${save} onClose=${() => setAsking(false)}>
        The editor has changes to ${name} that are not saved.
      <//>
    `
    }
  `;
}
