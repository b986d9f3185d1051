// One call that needs approval, with all that a person has to go by.

import { useAction } from "../../data/action.js";
import { api } from "../../data/api.js";
import { linkTo } from "../../frame/route.js";
import { html, useState } from "../../html.js";
import { Card } from "../../parts/card.js";
import { Button, TextBox } from "../../parts/controls.js";
import { Dialog } from "../../parts/dialog.js";
import { instant } from "../../parts/format.js";
import { ActionFailure } from "../../parts/loaded.js";
import { Values, visible } from "./values.js";

const BADGES = {
  waiting: ["held", "Waiting"],
  approved: ["valid", "Approved"],
  used: ["valid", "Approved and used"],
  refused: ["denied", "Refused"],
  expired: ["unchecked", "Expired"],
};
const VERBS = { approve: "Approve", refuse: "Refuse" };

export function Approval({ approval, onDecided }) {
  const [verb, setVerb] = useState(null);
  const [colour, label] = BADGES[approval.status];
  const title = html`<span>${visible(approval.tool)}</span> <span class="badge ${colour}">${label}</span>`;
  const words = visible(approval.last_words);
  const others = approval.other_rules.join(", ");
  const close = () => setVerb(null);
  const buttons = html`
    <${Button} onClick=${() => setVerb("refuse")}>Refuse<//>
    <${Button} class="primary" onClick=${() => setVerb("approve")}>Approve<//>
  `;
  return html`
    <${Card} title=${title}>
      <p class="lead">${approval.message}</p>
      ${approval.detail && html`<p class="note words">${visible(approval.detail)}</p>`}
      ${others && html`<p class="note">This call also needs a yes for ${others}.</p>`}
      <${CallAndCaller} approval=${approval} />
      ${words && html`<h3>The user's last words</h3><blockquote>${words}</blockquote>`}
      <p class="muted facts">
        ${approval.rule} of ${approval.policy} · ${approval.app} · asked ${instant(approval.created_at)} ·
        ${" "}<a href=${linkTo("calls", { app: approval.app, id: approval.request_id })}>its request</a>
      </p>
      <div class="decision">
        ${approval.status === "waiting" ? buttons : html`<${Decision} approval=${approval} />`}
      </div>
      ${verb && html`<${Confirm} approval=${approval} verb=${verb} onDecided=${onDecided} onClose=${close} />`}
    <//>
  `;
}

function CallAndCaller({ approval }) {
  return html`
    <${Values} json=${approval.arguments_json} />
    <h3>Caller</h3>
    ${approval.caller ? html`<${Values} json=${approval.caller_json} />` : html`<p class="muted">None was given.</p>`}
  `;
}

function Decision({ approval }) {
  const { decision, status } = approval;
  if (!decision) return html`<p role="status">Nobody decided before ${instant(approval.expires_at)}.</p>`;
  const sequel = {
    approved: `This yes can be used once, until ${instant(approval.expires_at)}.`,
    expired: "It was not used in time.",
  };
  return html`
    <p role="status">
      ${decision === "approved" ? "Approved" : "Refused"} by ${approval.decided_by}, ${instant(approval.decided_at)}.
      ${" "}${sequel[status]} ${approval.note && html`<q>${approval.note}</q>`}
    </p>
  `;
}

// A decision can't be taken back, and a thumb that scrolls may land on a button.
function Confirm({ approval, verb, onDecided, onClose }) {
  const [note, setNote] = useState("");
  const decide = useAction(`decide ${approval.id}`, verb, async () => {
    const request = { method: "POST", body: JSON.stringify({ note: note || null }) };
    try {
      onDecided(await api(`approvals/${approval.id}/${verb}`, {}, request));
    } catch (error) {
      // Somebody else has decided, or the time is over.
      if (error.status === 409) onDecided(await api(`approvals/${approval.id}`));
      throw error;
    }
    onClose();
  });
  // The second tap of a double tap on the button that opened the dialog confirms nothing.
  const confirm = (event) => event.detail > 1 || decide.run();
  return html`
    <${Dialog} title="${VERBS[verb]} ${visible(approval.tool)}?" onClose=${onClose}>
      <${CallAndCaller} approval=${approval} />
      <label class="field">
        A note for the record, if you like<${TextBox} value=${note} onText=${setNote} maxlength="1000" />
      </label>
      <${ActionFailure} error=${decide.error} />
      <div class="decision">
        <${Button} autofocus onClick=${onClose}>Cancel<//>
        <${Button} class="primary" unready=${decide.busy} onClick=${confirm}>Yes, ${verb}<//>
      </div>
    <//>
  `;
}
