import { html } from "../../html.js";
import { Disclosure } from "../../parts/controls.js";

const EXAMPLE = `policy:
  fields:
    city: {key_aliases: [destination]}
    seat: {value_aliases: {window seat: window}}
    start: {default_expr: today}
    budget: {critical: true}  # never guessed at
  rules:
    - name: within-limit
      check: args.budget <= 5000
      message: The budget can't exceed 5,000.
      on_fail: deny  # or reprompt, or approve
  limits:
    - {sum: args.budget, per: caller.user, within: 24h, max: 9000}
  mode: shadow  # only record; or enforce`;

export function PolicyHelp() {
  return html`
    <div class="policy-help">
      <${Disclosure} name="policy help" summary="An example of a policy"><pre>${EXAMPLE}</pre><//>
    </div>
  `;
}
