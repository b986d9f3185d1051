// JSON as a person has to see it before saying yes: every value, every digit, and no character that hides.

import { html } from "../../html.js";

const SCALAR = /"(?:[^"\\]|\\.)*"|[^\s"{}[\],:]+/g;
const HIDDEN = /(?![\n\t])[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

// A right-to-left mark could show an account's digits in another order.
export const visible = (text) => text.replace(HIDDEN, (character) => `⟨U+${codeOf(character)}⟩`);
const codeOf = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");

export function Values({ json }) {
  // Each key and scalar becomes a string of its own source, so that no number is rounded.
  const rows = rowsOf(JSON.parse(json.replace(SCALAR, (source) => JSON.stringify(source))), "");
  if (!rows.length) return html`<p class="muted">No values.</p>`;
  const row = ([path, text]) => html`<dt>${visible(path).replaceAll("\n", "⏎")}</dt><dd>${visible(text)}</dd>`;
  return html`<dl class="values">${rows.map(row)}</dl>`;
}

function rowsOf(value, path) {
  if (typeof value === "string") return [[path, value.startsWith('"') ? `“${JSON.parse(value)}”` : value]];
  const isList = Array.isArray(value);
  const members = Object.entries(value);
  if (!members.length) return path ? [[path, isList ? "[]" : "{}"]] : [];
  const pathOf = (key) => (isList ? `${path}[${key}]` : `${path && `${path}.`}${JSON.parse(key)}`);
  return members.flatMap(([key, member]) => rowsOf(member, pathOf(key)));
}
