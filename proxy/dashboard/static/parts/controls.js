import { useKept } from "../data/store.js";
import { html, useId } from "../html.js";

// `options` are pairs of value and text. The first may have an empty value, which is chosen as null.
export function Select({ label, options, value, onChoose }) {
  const chosen = value ?? "";
  // An address may hold a value that the list lacks.
  const isListed = options.some(([option]) => option === chosen);
  const all = isListed ? options : [...options, [chosen, chosen]];
  return html`
    <select aria-label=${label} value=${chosen} onChange=${(event) => onChoose(event.target.value || null)}>
      ${all.map(([option, text]) => html`<option key=${option} value=${option}>${text}</option>`)}
    </select>
  `;
}

// A line of text that offers `names`.
export function TextBox({ value, onText, names, ...properties }) {
  const list = useId();
  return html`
    <input
      value=${value ?? ""}
      list=${names && list}
      autocomplete="off"
      spellcheck=${false}
      onInput=${(event) => onText(event.target.value)}
      ...${properties}
    />
    ${names && html`<datalist id=${list}>${names.map((name) => html`<option value=${name} />`)}</datalist>`}
  `;
}

export function SearchBox({ label, ...properties }) {
  return html`<${TextBox} type="search" aria-label=${label} placeholder=${label} ...${properties} />`;
}

export const contains = (text, part) => text.toLowerCase().includes(part.trim().toLowerCase());

// Unlike `disabled`, `unready` leaves the focus on the button.
export function Button({ unready = false, onClick, children, ...properties }) {
  const click = (event) => (unready ? event.preventDefault() : onClick?.(event));
  return html`<button type="button" aria-disabled=${unready} onClick=${click} ...${properties}>${children}</button>`;
}

// It scrolls, so the keyboard must be able to reach it.
export function LongText({ label, text }) {
  return html`<pre class="long" tabindex="0" role="group" aria-label=${label}>${text}</pre>`;
}

// Stays open or closed under its `name`, and draws its content only while open.
export function Disclosure({ name, summary, startsOpen = false, children }) {
  const [isOpen, setOpen] = useKept(`open ${name}`, startsOpen);
  return html`
    <details open=${isOpen} onToggle=${(event) => setOpen(event.target.open)}>
      <summary>${summary}</summary>
      ${isOpen && children}
    </details>
  `;
}
