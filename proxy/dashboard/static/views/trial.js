import { api } from "../api.js";
import { diff } from "../diff.js";
import { h, show } from "../dom.js";
import { badge, card, code, problem, table } from "../parts.js";

export async function trial({ app = "default", tool, arguments: given }) {
  const names = (await api("tools", { app })).data.map(({ name }) => name);
  const name = h("input", { list: "tool-names", required: true, value: tool ?? names[0], placeholder: "get_weather" });
  const sent = h("textarea", { rows: 4, spellcheck: "false", placeholder: `{'city': 'Oslo', "days": "3",}` }, given);
  const own = h("textarea", {
    rows: 4,
    spellcheck: "false",
    placeholder: "parameters: {type: object, properties: {days: {type: integer}}}",
  });
  const result = h("div");
  async function onsubmit(event) {
    event.preventDefault();
    const body = { name: name.value, arguments: sent.value, tool: own.value.trim() ? own.value : undefined };
    show(
      result,
      await api("check", { app }, { method: "POST", body }).then((answer) => verdict(body.arguments, answer), problem),
    );
  }
  const ownLabel = names.length
    ? "Another definition, in place of the registered one (optional, YAML or JSON)"
    : "Its definition (YAML or JSON), as no tool is registered";
  const form = h(
    "form",
    { class: "stacked", onsubmit },
    h("label", {}, "Tool", name),
    h(
      "datalist",
      { id: "tool-names" },
      names.map((value) => h("option", { value })),
    ),
    h("label", {}, "Arguments, as a model might write them", sent),
    h("label", {}, ownLabel, own),
    h("button", { class: "primary" }, "Check"),
  );
  return [card("Try a call, with no model", form), result];
}

function verdict(sent, { outcome, arguments: clean, repairs, violations }) {
  const place = ({ path }) => code(path || "/");
  return card(
    ["Result", badge(outcome)],
    diff(sent, clean, ["Model sent", "App gets"]),
    repairs.length > 0 &&
      table(
        ["Path", "Repair"],
        repairs.map((made) => [place(made), made.repair]),
      ),
    violations.length > 0 &&
      table(
        ["Path", "Fault", "The model would be told"],
        violations.map((fault) => [place(fault), fault.kind, fault.message]),
      ),
  );
}
