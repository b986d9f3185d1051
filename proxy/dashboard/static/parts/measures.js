// What can be said of any app, model, tool or version. Each measure is a table's column, or a row of a comparison.

import { html } from "../html.js";
import { Figure } from "./figures.js";
import { count, percent } from "./format.js";
import { useVocabulary } from "./vocabulary.js";

const UNKNOWN = html`<span class="muted" title="The journal did not count this then.">unknown</span>`;

export function Rate({ row, figure, part, whole }) {
  if (part == null) return UNKNOWN;
  return html`
    <${Figure} row=${row} figure=${figure} amount=${part}>
      ${whole > 0 && `${percent(part, whole)} `}<small>${count(part)}${whole > 0 && ` of ${count(whole)}`}</small>
    <//>
  `;
}

// Not every provider counts a stream's tokens.
export function tokensOf({ unreported }, tokens) {
  if (tokens === null) return "not reported";
  return `${unreported ? "≥ " : ""}${count(Math.round(tokens * 10) / 10)}`;
}

export function useMeasures({ figures, turn_figures: turnFigures }) {
  const { term } = useVocabulary();
  const measure = ({ label, explanation }, cell) => ({ title: label, hint: explanation, kind: "figure", cell });
  const ofTurns = (name, whole = "turns") =>
    measure(term("turns", name.replace("_", "-")), ({ turns }) =>
      turns
        ? html`<${Rate} row=${turns} figure=${turnFigures[name]} part=${turns[name]} whole=${turns[whole]} />`
        : UNKNOWN,
    );
  const ofCalls = (title, name, whole) =>
    measure(title, (row) => html`<${Rate} row=${row} figure=${figures[name]} part=${row[name]} whole=${row[whole]} />`);
  return {
    turns: measure({ label: "Turns", explanation: "Requests that offered tools." }, ({ turns }) =>
      turns ? html`<${Figure} row=${turns} amount=${turns.turns}>${count(turns.turns)}<//>` : UNKNOWN,
    ),
    noCall: ofTurns("no_call"),
    stoppedShort: ofTurns("stopped_short"),
    upstreamFailed: ofTurns("upstream_failed"),
    failed: ofCalls(term("results", "failed"), "failed", "watched"),
    repeated: ofCalls(term("results", "repeated"), "repeated", "watched"),
    recovered: { ...ofTurns("recovered", "reprompted"), title: "Re-prompts that helped" },
    // A turn's re-prompts are not about every tool that it offered.
    corrected: measure(
      { label: "Re-prompts that helped", explanation: "Of its calls that were asked for again, those that went out." },
      (row) => {
        const part = row.retried === null ? null : Math.min(row.reprompted, row.retried);
        return html`<${Rate} row=${row} figure=${figures.reprompted} part=${part} whole=${row.retried} />`;
      },
    ),
    tokens: measure(
      { label: "Retry tokens" },
      (row) => html`
        <${Figure} row=${row} figure=${figures.retries} amount=${row.retries}>${tokensOf(row, row.retry_tokens)}<//>
      `,
    ),
  };
}
