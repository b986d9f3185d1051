// A message that a write has been done. It stays when the button that caused it has gone.

import { Store, useStore } from "../data/store.js";
import { html } from "../html.js";

const notice = new Store(null);

// `link` is the next step: `{ href, text }`.
export function announce(text, link) {
  notice.set({ text, link });
}

export function dismissNotice() {
  notice.set(null);
}

export function Notice() {
  const shown = useStore(notice);
  return html`
    <div role="status">
      ${
        shown &&
        html`
        <p class="notice">
          <span>${shown.text}</span>
          ${shown.link && html`<a href=${shown.link.href}>${shown.link.text}</a>`}
          <button type="button" class="quiet" aria-label="Dismiss" onClick=${dismissNotice}>×</button>
        </p>
      `
      }
    </div>
  `;
}
