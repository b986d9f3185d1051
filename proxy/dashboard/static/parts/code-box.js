// A text area with line numbers, on which lines can be marked. It grows with its text, so the two never slip.

import { html } from "../html.js";

const MIN_LINES = 12;

// A mark is `{ line, kind, text }`; the last one of a line is shown.
export function CodeBox({ label, box, text, marks, onText }) {
  const lines = text.split("\n");
  const marked = new Map(marks.map((mark) => [mark.line, mark]));
  const number = (_, at) =>
    html`<span class=${marked.get(at + 1)?.kind} title=${marked.get(at + 1)?.text}>${at + 1}</span>`;
  return html`
    <div class="code-box">
      <div class="gutter" aria-hidden="true">${lines.map(number)}</div>
      <textarea
        ref=${box}
        aria-label=${label}
        rows=${Math.max(lines.length + 1, MIN_LINES)}
        wrap="off"
        spellcheck=${false}
        autocapitalize="off"
        value=${text}
        onInput=${(event) => onText(event.target.value)}
      />
    </div>
  `;
}

export function selectLine(box, line) {
  const lines = box.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  box.focus({ preventScroll: true });
  box.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  box.previousElementSibling.children[line - 1]?.scrollIntoView({ block: "center" });
}
