// The fields of the form that tries a call.

import { keptStore } from "../../data/store.js";
import { html, useId, useLayoutEffect } from "../../html.js";
import { Disclosure, TextBox } from "../../parts/controls.js";

export const HISTORY_HINT = "- {name: get_order, args: {id: A-17}, result: {id: A-17, total: 40}}";
const SCHEMA_HINT = "{type: object, properties: {days: {type: integer}}}";
const DEFINITION_HINT = `parameters: ${SCHEMA_HINT}`;

function TextArea({ label, text, hint, onText, ...properties }) {
  const id = useId();
  const input = (event) => onText(event.target.value);
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      <textarea
        id=${id}
        rows="5"
        spellcheck=${false}
        placeholder=${hint}
        value=${text}
        onInput=${input}
        ...${properties}
      />
    </div>
  `;
}

export function CallFields({ name, sent, isAnswer, tools, change, onEditing }) {
  const id = useId();
  const names = tools.map((tool) => tool.name);
  const typeArguments = (text) => change({ arguments: text });
  return html`
    <div class="field">
      <label for=${id}>Tool</label>
      <${TextBox} id=${id} required value=${name} names=${names} onText=${(text) => change({ name: text })} />
    </div>
    <${TextArea}
      label="Arguments, as a model might write them"
      text=${sent}
      onText=${typeArguments}
      onFocus=${() => onEditing(sent)}
      onBlur=${() => onEditing(undefined)}
    />
    <label class="row">
      <input type="checkbox" checked=${isAnswer} onChange=${(event) => change({ answer: event.target.checked })} />
      It is a structured answer
    </label>
  `;
}

function useOpened(name, isWanted) {
  useLayoutEffect(() => void (isWanted && keptStore(`open ${name}`).set(true)), [isWanted]);
}

export function SchemaField({ text, change, isWanted }) {
  useOpened("request's schema", isWanted);
  const type = (parameters) => change({ parameters });
  return html`
    <${Disclosure} name="request's schema" summary=${`The schema in the request${text.trim() && " (in use)"}`}>
      <${TextArea} label="Its parameters (YAML or JSON)" text=${text} hint=${SCHEMA_HINT} onText=${type} />
    <//>
  `;
}

export function HistoryField({ text, change, isWanted }) {
  useOpened("history", isWanted);
  const label = "History for rules to look at, oldest first (YAML or JSON)";
  return html`
    <${Disclosure} name="history" summary=${text.trim() ? "Earlier calls (in use)" : "Earlier calls"}>
      <${TextArea} label=${label} text=${text} hint=${HISTORY_HINT} onText=${(history) => change({ history })} />
    <//>
  `;
}

function definitionTitle(text, isNeeded) {
  if (isNeeded) return "A definition, as no tool is registered";
  return text.trim() ? "Another definition (in use)" : "Another definition";
}

export function DefinitionField({ text, isNeeded, change, children }) {
  const type = (definition) => change({ definition });
  return html`
    <${Disclosure} name="own definition ${isNeeded}" summary=${definitionTitle(text, isNeeded)} startsOpen=${isNeeded}>
      <${TextArea} label="Its definition (YAML or JSON)" text=${text} hint=${DEFINITION_HINT} onText=${type} />
      <p>${children}</p>
    <//>
  `;
}
