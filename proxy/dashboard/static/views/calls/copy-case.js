// Copies a call as a case for `toolmend test`.

import { useAction } from "../../data/action.js";
import { api } from "../../data/api.js";
import { html } from "../../html.js";
import { Button, LongText } from "../../parts/controls.js";
import { ActionFailure } from "../../parts/loaded.js";

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page served over plain HTTP has no clipboard.
    return false;
  }
}

export function CopyCase({ number }) {
  const action = useAction(`case ${number}`, number, async () => {
    const { text } = await api(`calls/${number}/case`);
    return { text, isCopied: await copy(text) };
  });
  const made = action.data;
  return html`
    <${Button} unready=${action.busy} onClick=${action.run}>Copy as a test case<//>
    <div class="whole-row" role="status">
      <${ActionFailure} error=${action.error} />
      ${
        made &&
        html`
        <p>${made.isCopied ? "Copied. Paste it" : "Copy this"} into a file of cases for <code>toolmend test</code>.</p>
        <${LongText} label="The case" text=${made.text} />
      `
      }
    </div>
  `;
}
