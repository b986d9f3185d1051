// The server's names for outcomes, repairs and the like, each with a line of explanation.

import { createContext, html, useContext } from "../html.js";
import { Disclosure } from "./controls.js";

export const Vocabulary = createContext();

export function useVocabulary() {
  const lists = useContext(Vocabulary);
  function term(list, name) {
    const terms = list === "outcomes" ? [...lists.outcomes, ...lists.groups] : lists[list];
    return terms?.find((known) => known.name === name) ?? { name, label: name };
  }
  return { ...lists, term };
}

export function Outcome({ name }) {
  const { label, explanation } = useVocabulary().term("outcomes", name);
  return html`<span class="badge ${name}" title=${explanation}>${label}</span>`;
}

// Repairs, faults and healings go by the names that they have in the log and the metrics.
export function Term({ list, name }) {
  return html`<span title=${useVocabulary().term(list, name).explanation}>${name}</span>`;
}

export function Explained({ list, name }) {
  const { explanation } = useVocabulary().term(list, name);
  return html`<b>${name}</b> <span class="muted">${explanation}</span>`;
}

export function Glossary() {
  const { outcomes, groups, turns, results, kinds, repairs } = useVocabulary();
  const beyondCalls = [...turns, ...results];
  const lines = (terms, show) => html`
    <dl class="pairs">${terms.map((term) => html`<dt>${show(term.name)}</dt><dd>${term.explanation}</dd>`)}</dl>
  `;
  const asCode = (name) => html`<code>${name}</code>`;
  return html`
    <section class="card glossary">
      <${Disclosure} name="glossary" summary="What the names mean">
        <h2>Outcomes</h2>
        ${lines([...outcomes, ...groups], (name) => html`<${Outcome} name=${name} />`)}
        <h2>Turns and results</h2>
        ${lines(beyondCalls, (name) => beyondCalls.find((term) => term.name === name).label)}
        <h2>Faults</h2>
        ${lines(kinds, asCode)}
        <h2>Repairs</h2>
        ${lines(repairs, asCode)}
      <//>
    </section>
  `;
}
