// What stands in for data that is on its way, or that failed.

import { refresh } from "../data/load.js";
import { html, useRef } from "../html.js";

// `from` is the result of `useLoad`; the child is a function of its data.
export function Loaded({ from, what, children }) {
  const { data, error, busy } = from;
  const element = useRef();
  const isWaiting = data === undefined && !error;
  // Holding the old height keeps the page from jumping while the next answer loads.
  const height = isWaiting ? element.current?.offsetHeight : undefined;
  return html`
    <div ref=${element} class="loaded" aria-busy=${busy} style=${{ minHeight: height }}>
      ${error && html`<${LoadFailure} error=${error} what=${what} isOld=${data !== undefined} />`}
      ${isWaiting && html`<p class="waiting">Loading ${what}…</p>`}
      ${data !== undefined && children(data)}
    </div>
  `;
}

export function LoadFailure({ error, what, isOld }) {
  return html`
    <div class="failure" role="alert">
      <b>Could not load ${what}.</b> ${sentence(error.message)}
      ${isOld && " What you see is from before."}
      ${error.mayPass && " Trying again…"}
      ${!error.mayPass && html` <button type="button" onClick=${refresh}>Try again</button>`}
    </div>
  `;
}

export function ActionFailure({ error }) {
  if (!error) return null;
  if (error.code !== "stale_version") return html`<div class="failure" role="alert">${sentence(error.message)}</div>`;
  return html`
    <div class="failure" role="alert">
      Somebody has changed this tool since you opened it, so nothing was written. Refresh to see their version.
      ${" "}<button type="button" onClick=${refresh}>Refresh</button>
    </div>
  `;
}

function sentence(message) {
  return /[.?!]$/.test(message) ? message : `${message}.`;
}
