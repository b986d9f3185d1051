import { focusMain } from "../frame/place.js";
import { html, useId, useLayoutEffect, useRef } from "../html.js";

// Open for as long as it is drawn. The browser keeps focus inside it, and gives it back afterwards.
export function Dialog({ title, onClose, wide, children }) {
  const element = useRef();
  const heading = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    const opener = document.activeElement;
    dialog.showModal();
    return () => {
      dialog.close();
      if (!opener.isConnected) focusMain();
    };
  }, []);
  // The event also comes after the close above, when the dialog has left the page.
  const closed = (event) => event.target.isConnected && onClose();
  return html`
    <dialog ref=${element} class=${wide && "wide"} aria-labelledby=${heading} onClose=${closed}>
      <h2 id=${heading}>${title}</h2>
      ${children}
    </dialog>
  `;
}
