// Two forms of a call's arguments, with the words that differ marked.

import { html } from "../html.js";

const MAX_CELLS = 2_000_000;

const tokens = (text) => text.match(/[\p{L}\p{N}_.]+|\s+|[^]/gu) ?? [];

// For each side, whether each token is in the longest run that both share.
function shared(before, after) {
  const kept = [before.map(() => false), after.map(() => false)];
  let [start, endBefore, endAfter] = [0, before.length, after.length];
  for (; start < Math.min(endBefore, endAfter) && before[start] === after[start]; start++) {
    kept[0][start] = kept[1][start] = true;
  }
  while (Math.min(endBefore, endAfter) > start && before[endBefore - 1] === after[endAfter - 1]) {
    kept[0][--endBefore] = kept[1][--endAfter] = true;
  }
  const [rows, columns] = [endBefore - start, endAfter - start];
  if (rows * columns > MAX_CELLS) return kept;
  const longest = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1));
  const same = (row, column) => before[start + row] === after[start + column];
  for (let row = rows - 1; row >= 0; row--) {
    for (let column = columns - 1; column >= 0; column--) {
      const [below, beside] = [longest[row + 1][column], longest[row][column + 1]];
      longest[row][column] = same(row, column) ? longest[row + 1][column + 1] + 1 : Math.max(below, beside);
    }
  }
  for (let row = 0, column = 0; row < rows && column < columns;) {
    if (same(row, column)) kept[0][start + row++] = kept[1][start + column++] = true;
    else if (longest[row + 1][column] >= longest[row][column + 1]) row++;
    else column++;
  }
  return kept;
}

function marked(pieces, kept, Tag) {
  const runs = [];
  pieces.forEach((piece, at) => {
    if (runs.at(-1)?.kept === kept[at]) runs.at(-1).text += piece;
    else runs.push({ kept: kept[at], text: piece });
  });
  return runs.map((run) => (run.kept ? run.text : html`<${Tag}>${run.text}<//>`));
}

export function wordDiff(before, after) {
  const [oldWords, newWords] = [tokens(before), tokens(after)];
  const [oldKept, newKept] = shared(oldWords, newWords);
  return [marked(oldWords, oldKept, "del"), marked(newWords, newKept, "ins")];
}
