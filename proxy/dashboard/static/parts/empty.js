// Screens with nothing to show, and the next step from each.

import { linkTo } from "../frame/route.js";
import { html } from "../html.js";
import { Empty } from "./card.js";
import { moment } from "./format.js";

export function MissingApp({ app, view }) {
  return html`
    <${Empty} title=${`There is no app named ${app}`}>
      <p>It has been deleted, or your token is not for it.</p>
      <p><a class="button" href=${linkTo(view, { app: null })}>Leave this app</a></p>
    <//>
  `;
}

// `names` is the answer of /admin/names.
export function NoCalls({ names, app, view }) {
  if (names.has_traffic) return html`<${QuietPeriod} names=${names} view=${view} />`;
  if (names.journal === "off") {
    return html`
      <${Empty} title="The journal is off">
        <p>Set <code>journal</code> to <code>summary</code> or <code>values</code>, and calls will show up here.</p>
      <//>
    `;
  }
  const path = app && app !== "default" ? `apps/${app}/v1` : "v1";
  const address = new URL(path, location).href;
  return html`
    <${Empty} title="No traffic yet">
      <p>Point your app's <code>base_url</code> at <code>${address}</code> and send a request with tools.</p>
      <p>To look around first, run <code>toolmend demo --ui</code>.</p>
    <//>
  `;
}

function QuietPeriod({ names, view }) {
  return html`
    <${Empty} title="No calls in this period">
      ${names.last_call && html`<p>The last request with tools was at ${moment(names.last_call)}.</p>`}
      <p><a class="button" href=${linkTo(view, { days: null })}>Show all that is kept</a></p>
    <//>
  `;
}
