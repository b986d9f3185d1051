// Outcomes over time, as stacked columns.

import { h } from "./dom.js";
import { OUTCOMES, count } from "./parts.js";

const HOUR = 3_600_000;
const MAX_COLUMNS = 90;
const MIN_HOURS = 12;

function columnsOf(hours) {
  const last = Math.max(Math.floor(Date.now() / HOUR), Date.parse(hours.at(-1).hour) / HOUR);
  const first = Math.min(Date.parse(hours[0].hour) / HOUR, last - MIN_HOURS + 1);
  const step = Math.ceil((last - first + 1) / MAX_COLUMNS);
  const length = Math.floor((last - first) / step) + 1;
  const columns = Array.from({ length }, (_, at) => ({ start: new Date((first + at * step) * HOUR), calls: 0 }));
  for (const row of hours) {
    const column = columns[Math.floor((Date.parse(row.hour) / HOUR - first) / step)];
    for (const outcome in OUTCOMES) {
      column[outcome] = (column[outcome] ?? 0) + row[outcome];
      column.calls += row[outcome];
    }
  }
  return [columns, step];
}

function roundTop(number) {
  const unit = Math.max(2, 10 ** Math.floor(Math.log10(number)));
  return Math.ceil(number / unit) * unit;
}

const label = (date) => date.toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

export function chart(hours, totals) {
  const [columns, step] = columnsOf(hours);
  const top = roundTop(Math.max(...columns.map((column) => column.calls), 1));
  const outcomes = Object.keys(OUTCOMES).filter((outcome) => totals[outcome]);
  const drawn = columns.map((column) => {
    const present = outcomes.filter((outcome) => column[outcome]);
    const title = [label(column.start), ...present.map((name) => `${OUTCOMES[name]}: ${count(column[name])}`)].join(
      "\n",
    );
    return h(
      "div",
      { title },
      present.map((name) => h("i", { class: name, style: { height: `${(column[name] / top) * 100}%` } })),
    );
  });
  const ticks = [0, Math.floor(columns.length / 2), columns.length - 1];
  const unit = step === 1 ? "Calls per hour" : `Calls per ${step} hours`;
  return [
    h(
      "p",
      { class: "legend" },
      h("span", {}, unit),
      outcomes.map((name) => h("span", {}, h("i", { class: name }), OUTCOMES[name])),
    ),
    h(
      "div",
      { class: "chart", role: "img", "aria-label": `${unit}, by outcome` },
      h(
        "div",
        { class: "scale" },
        [top, top / 2, 0].map((value) => h("span", {}, count(value))),
      ),
      h("div", { class: "columns" }, drawn),
      h(
        "div",
        { class: "times" },
        ticks.map((at) => h("span", {}, label(columns[at].start))),
      ),
    ),
  ];
}
