// What a rate of valid calls can't show: the turns that had none, and the calls that came to nothing.

import { useKept } from "../../data/store.js";
import { linkTo } from "../../frame/route.js";
import { html } from "../../html.js";
import { Select } from "../../parts/controls.js";
import { useMeasures } from "../../parts/measures.js";
import { ToolName, toolName } from "../../parts/names.js";
import { TableCard } from "../../parts/table.js";

const SUBJECTS = {
  models: { title: "Model", textOf: (row) => row.model || "(none)" },
  apps: { title: "App", textOf: (row) => row.app },
  tools: { title: "Tool", textOf: toolName, cell: (row) => html`<${ToolName} row=${row} />` },
};
const OPTIONS = Object.entries(SUBJECTS).map(([name, { title }]) => [name, `By ${title.toLowerCase()}`]);

export function Turns({ stats }) {
  const [by, setBy] = useKept("turns by", "models");
  const { title, textOf, cell = textOf } = SUBJECTS[by];
  const measures = useMeasures(stats);
  const helped = by === "tools" ? "corrected" : "recovered";
  const shown = ["turns", "noCall", "stoppedShort", "upstreamFailed", "failed", "repeated", helped, "tokens"];
  const columns = [{ title, kind: "name", cell }, ...shown.map((name) => measures[name])];
  const rows = by === "tools" ? [...stats.tools, ...stats.uncalled_tools].filter((row) => !row.answer) : stats[by];
  const actions = html`
    <${Select} label="Group turns" options=${OPTIONS} value=${by} onChoose=${setBy} />
    <a class="button" href=${linkTo("compare")}>Compare two</a>
  `;
  return html`<${TableCard} title="Turns" noun=${`${by} by turns`} ...${{ columns, rows, textOf, actions }} />`;
}
