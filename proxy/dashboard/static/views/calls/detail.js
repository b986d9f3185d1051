// The story of one call: each attempt as sent, what the model was told, and what the app got.

import { linkTo } from "../../frame/route.js";
import { html } from "../../html.js";
import { Findings } from "../../parts/findings.js";
import { duration, plural } from "../../parts/format.js";
import { Explained, useVocabulary } from "../../parts/vocabulary.js";
import { wordDiff } from "../../parts/word-diff.js";
import { CopyCase } from "./copy-case.js";

const ADDED_BY_A_RETRY = ["joined", "change-of-course"];
const ASKED = {
  reprompt: "It was asked to correct the call.",
  push: "It was asked once more to make the call.",
  held: "This call was fine, but another of the same reply was not.",
};

export function CallDetail({ call }) {
  const { term } = useVocabulary();
  const isCall = call.origin !== "turn" && call.origin !== "result";
  const wasAdded = ADDED_BY_A_RETRY.includes(call.origin);
  const last = call.tries.at(-1);
  const [sent, got] = markedForms(last?.arguments, call.delivered?.arguments);
  const attempt = (item) =>
    html`<${Attempt} item=${item} call=${call} text=${item === last ? sent : item.arguments} />`;
  return html`
    <div class="detail">
      <p class="muted">${call.summary}</p>
      <dl class="pairs story">
        ${call.healed?.length > 0 && html`<${Healed} names=${call.healed} />`}
        ${call.ran_with && html`<dt>It ran with</dt><dd><pre>${call.ran_with}</pre></dd>`}
        ${wasAdded && html`<dt>Origin</dt><dd>${term("origins", call.origin).explanation}</dd>`}
        ${call.tries.map(attempt)}
        ${call.broken_rules.length > 0 && html`<${BrokenRules} app=${call.app} rules=${call.broken_rules} />`}
        <${Guards} call=${call} />
        ${call.changed.length > 0 && html`<${Changed} fields=${call.changed} />`}
        ${isCall && html`<dt>App got</dt><dd><${Delivered} call=${call} text=${got} /></dd>`}
      </dl>
      ${
        isCall &&
        !call.values_kept &&
        html`<p class="muted">Arguments were not kept. With <code>--journal values</code> they show here.</p>`
      }
      <${Facts} call=${call} />
      ${call.tool && html`<${NextSteps} call=${call} />`}
    </div>
  `;
}

function markedForms(sent, got) {
  if (sent == null || got == null) return [sent, got];
  return wordDiff(sent, got);
}

function Attempt({ item, call, text }) {
  const isOwed = item.faults.some(({ kind }) => kind === "empty" || kind === "stopped-short");
  const author = call.origin === "fallback" ? "toolmend made" : "Model sent";
  const isUnsent = call.mode === "shadow" && item.repaired != null && item.repaired !== item.arguments;
  return html`
    <dt>${call.tries.length > 1 ? `Attempt ${item.attempt}` : author}</dt>
    <dd>
      ${(item.name || item.arguments) && html`<${CallText} name=${item.name} text=${text} />`}
      ${item.shortened && html`<p class="muted">Only the start of these arguments was kept.</p>`}
      <${Findings} faults=${item.faults} repairs=${item.repairs} />
      ${!item.feedback && item.messages.map((message) => html`<p>${message}</p>`)}
    </dd>
    ${isUnsent && html`<dt>If enforced</dt><dd><pre>${wordDiff(item.arguments, item.repaired)[1]}</pre></dd>`}
    ${
      item.asked &&
      html`
      <dt>Model was told</dt>
      <dd>${item.feedback ? html`<blockquote>${item.feedback}</blockquote>` : ASKED[isOwed ? "push" : item.asked]}</dd>
    `
    }
  `;
}

function CallText({ name, text }) {
  if (text == null) return name && html`<code>${name}</code>`;
  return html`<div class="call-text"><b>${name}</b><pre>${text}</pre></div>`;
}

function Delivered({ call, text }) {
  const { term } = useVocabulary();
  const why = call.ending && call.ending !== "delivered" && html`<p>${term("endings", call.ending).explanation}</p>`;
  if (call.delivered) return html`<${CallText} name=${call.delivered.name} text=${text} />${why}`;
  return html`
    <p><b>Nothing of this call.</b></p>
    ${why}
    ${
      call.instead.length > 0 &&
      html`<p>In its place: <a href=${linkTo("calls", { id: call.id })}>${call.instead.join(", ")}</a></p>`
    }
  `;
}

function Healed({ names }) {
  return html`
    <dt>Request healed</dt>
    <dd>${names.map((name) => html`<p><${Explained} list="healings" name=${name} /></p>`)}</dd>
  `;
}

function BrokenRules({ app, rules }) {
  const line = ({ policy, rule, mode }) => html`
    <p>
      <b>${rule}</b> of <a href=${linkTo("registry", { app, tool: policy })}>${policy}</a>
      ${mode === "shadow" && ", in shadow: only recorded"}
    </p>
  `;
  return html`<dt>Broken rules</dt><dd>${rules.map(line)}</dd>`;
}

const CHECKS = { ok: "said yes", failed: "said no", unavailable: "was unavailable" };

// Each as it stood when the reply went out.
function Guards({ call }) {
  const approval = ({ id, rule, status, decided_by: by }) => html`
    <p>
      <b>${rule}</b> ${id ? html`<a href=${linkTo("approvals", { id })}>${status}</a>` : status}${by && ` by ${by}`}
    </p>
  `;
  const limit = ({ rule, result }) => html`<p>${result === "over" ? "Over" : "Within"} <b>${rule}</b></p>`;
  const check = ({ rule, attempt, result }) => html`<p><b>${rule}</b> ${CHECKS[result]} in attempt ${attempt}</p>`;
  const section = (title, lines) => lines.length > 0 && html`<dt>${title}</dt><dd>${lines}</dd>`;
  return [
    section("Checks", call.checks.map(check)),
    section("Limits", call.limits.map(limit)),
    section("Approvals", call.approvals.map(approval)),
  ];
}

function Changed({ fields }) {
  return html`
    <dt>Changed</dt>
    <dd>
      ${fields.map((field) => html`<code>${field}</code> `)}
      <span class="muted">had no fault, yet a retry changed it.</span>
    </dd>
  `;
}

function Facts({ call }) {
  const facts = [
    plural(call.attempts, "attempt"),
    call.tokens === null ? "tokens not reported" : plural(call.tokens, "token"),
    duration(call.seconds),
    call.api,
    call.mode,
  ];
  if (call.tool_version) facts.push(`version ${call.tool_version}`);
  if (call.retry_model) facts.push(`retried with ${call.retry_model}`);
  const sought = (label, id) => id && html` · ${label} <a href=${linkTo("calls", { id })}><code>${id}</code></a>`;
  const ids = [sought("id", call.id), sought("trace", call.trace_id)];
  return html`<p class="muted facts">${facts.join(" · ")}${ids}</p>`;
}

function NextSteps({ call }) {
  const [first] = call.tries;
  const editor = linkTo("registry", { app: call.app, tool: call.tool, edit: "yaml" });
  const isWhole = first?.arguments != null && !first.shortened;
  const { app, tool, number, answer } = call;
  const trial = isWhole && { app, tool, arguments: first.arguments, answer: answer || null, call: number };
  return html`
    <div class="row">
      <a class="button" href=${editor}>Change the policy</a>
      ${trial && html`<a class="button" href=${linkTo("try", trial)}>Try this call</a>`}
      ${call.values_kept && html`<${CopyCase} number=${call.number} />`}
    </div>
  `;
}
