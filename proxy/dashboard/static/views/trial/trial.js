// Tries a call with no model.

import { useAction } from "../../data/action.js";
import { api, toolPath } from "../../data/api.js";
import { pauseInTyping, useLoad } from "../../data/load.js";
import { useKept } from "../../data/store.js";
import { go } from "../../frame/route.js";
import { html } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Button, Disclosure, TextBox } from "../../parts/controls.js";
import { LoadFailure } from "../../parts/loaded.js";
import { postDraft, startDraft } from "../registry/draft.js";
import { Verdict } from "./verdict.js";

const HISTORY_HINT = "- {name: get_order, args: {id: A-17}, result: {id: A-17, total: 40}}";
const DEFINITION_HINT = "parameters: {type: object, properties: {days: {type: integer}}}";

// A link fills the form, and has a form of its own. Until they are typed, `name` and `arguments` follow the registry.
function useForm({ tool, arguments: given, answer }) {
  const fromLink = { name: tool, arguments: given, answer: answer === "true", history: "", definition: "" };
  const [form, setForm] = useKept(JSON.stringify(["trial", tool, given]), fromLink);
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
  const tools = useLoad(["tools", app], async (signal) => (await api("tools", { app }, { signal })).data);
  const name = form.name ?? tools.data?.[0]?.name ?? "";
  const tool = tools.data?.find((known) => known.name === name);
  const definition = form.definition.trim() ? form.definition : undefined;
  const example = useExample(app, name, tool, definition);
  const sent = form.arguments ?? example.data ?? "";
  const body = { name, arguments: sent, tool: definition, history: form.history.trim() ? form.history : undefined, answer: form.answer };
  const check = useAction("check", [app, body, tool?.version], () => api("check", { app }, { method: "POST", body: JSON.stringify(body) }));
  const awaitsExample = form.arguments === undefined && example.data === undefined && !example.error;

  function submit(event) {
    event.preventDefault();
    check.run();
  }

  function save() {
    startDraft(app, name, { text: definition, version: tool?.version });
    go("registry", { app, tool: name, edit: "yaml" });
  }

  const area = (label, key, value, hint) => html`
    <label>
      <span>${label}</span>
      <textarea rows="5" spellcheck=${false} placeholder=${hint} value=${value} onInput=${(event) => change({ [key]: event.target.value })} />
    </label>
  `;
  const needsDefinition = tools.data?.length === 0;
  const canSave = definition && name && tool?.source !== "file";
  return html`
    ${tools.error && html`<${LoadFailure} error=${tools.error} what="the tools" />`}
    ${example.error && !tools.error && html`<${LoadFailure} error=${example.error} what="an example" />`}
    <div class="halves">
      <${Card} title="Try a call, with no model">
        <form class="stacked" onSubmit=${submit}>
          <label>
            <span>Tool</span>
            <${TextBox} aria-label="Tool" required value=${name} names=${tools.data?.map((known) => known.name) ?? []} onText=${(text) => change({ name: text })} />
          </label>
          ${area("Arguments, as a model might write them", "arguments", sent)}
          <label class="row">
            <input type="checkbox" checked=${form.answer} onChange=${(event) => change({ answer: event.target.checked })} />
            It is a structured answer, not a call
          </label>
          <${Disclosure} name="history" summary=${form.history.trim() ? "Earlier calls (given)" : "Earlier calls"}>
            ${area("History for rules to look at, oldest first (YAML or JSON)", "history", form.history, HISTORY_HINT)}
          <//>
          <${Disclosure} name="definition ${needsDefinition}" summary=${definitionTitle(needsDefinition, definition)} startsOpen=${needsDefinition}>
            ${area("Its definition (YAML or JSON)", "definition", form.definition, DEFINITION_HINT)}
            <p><${Button} unready=${!canSave} onClick=${save}>Save this definition…<//></p>
          <//>
          <div class="row">
            <${Button} type="submit" class="primary" unready=${awaitsExample}>Check<//>
            <${Button} unready=${!example.data || sent === example.data} onClick=${() => change({ arguments: undefined })}>Use an example<//>
          </div>
        </form>
      <//>
      <${Verdict} check=${check} sent=${sent} />
    </div>
  `;
}

function definitionTitle(isNeeded, definition) {
  if (isNeeded) return "A definition, as no tool is registered";
  return definition ? "Another definition (used in place of the registered one)" : "Another definition";
}
