import { useStore } from "../data/store.js";
import { closePrompt, enterToken, tokenPrompt } from "../data/token.js";
import { html } from "../html.js";
import { Dialog } from "../parts/dialog.js";

// It lies over the view, which keeps all that it holds.
export function TokenPrompt() {
  const prompt = useStore(tokenPrompt);
  if (!prompt) return null;

  function submit(event) {
    event.preventDefault();
    enterToken(event.target.elements.token.value.trim());
  }

  return html`
    <${Dialog} title="Enter the admin token" onClose=${() => closePrompt(false)}>
      ${prompt.refused && html`<p class="problem" role="alert">That token was not accepted.</p>`}
      <form class="row" onSubmit=${submit}>
        <input class="grow" name="token" type="password" aria-label="Admin token" required autofocus />
        <button class="primary">Open</button>
      </form>
      <p class="muted">It is kept until you close this tab.</p>
    <//>
  `;
}
