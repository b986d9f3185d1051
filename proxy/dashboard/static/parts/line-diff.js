// A diff by lines, as the server made it, with long runs of unchanged lines folded.

import { html } from "../html.js";
import { plural } from "./format.js";

const CONTEXT = 3;
const TAGS = { added: "ins", removed: "del", same: "span" };

function folded(lines) {
  const isChange = (line) => line.change !== "same";
  const rows = [];
  lines.forEach((line, at) => {
    const isNearChange = lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(isChange);
    if (isNearChange) rows.push(line);
    else if (rows.at(-1)?.skipped) rows.at(-1).skipped += 1;
    else rows.push({ skipped: 1 });
  });
  return rows;
}

export function LineDiff({ lines }) {
  if (lines.every((line) => line.change === "same")) return html`<p class="muted">There is no difference.</p>`;
  const draw = ({ skipped, change, text }) => {
    if (skipped) return html`<span class="fold">${plural(skipped, "unchanged line")}</span>`;
    return html`<${TAGS[change]}>${text}<//>`;
  };
  return html`<pre class="line-diff">${folded(lines).map(draw)}</pre>`;
}
