import { api } from "../api.js";
import { h } from "../dom.js";
import { action, card, code, empty, plural, toolName } from "../parts.js";
import { linkTo } from "../route.js";

export async function suggestions({ app, days }) {
  const { data } = await api("suggestions", { app, days });
  if (data.length) return data.map((suggestion) => entry(suggestion, { app, days }));
  return empty(
    "Nothing to suggest",
    "A suggestion appears once ten retries have made the same correction, or a field keeps going wrong.",
    ["Aliases and defaults are learnt from arguments, which are kept only with ", code("--journal values"), "."],
  );
}

// `{a: {b: 1}}` as the line `a.b: 1`.
function lines(change, path = []) {
  const isBranch = change && typeof change === "object" && !Array.isArray(change) && Object.keys(change).length;
  if (!isBranch || path.at(-1) === "value_aliases") return [`${path.join(".")}: ${JSON.stringify(change)}`];
  return Object.entries(change).flatMap(([key, inner]) => lines(inner, [...path, key]));
}

function entry(suggestion, query) {
  const { id, app, tool, evidence, change } = suggestion;
  async function apply() {
    const { version } = await api(`suggestions/${id}/apply`, query, { method: "POST" });
    return h(
      "p",
      { class: "done" },
      `Applied as version ${version}. `,
      h("a", { href: linkTo("registry", { app, tool }) }, "See its history"),
    );
  }
  return card(
    [toolName(suggestion), h("span", { class: "badge" }, change ? suggestion.kind : "advice")],
    h("p", { class: "lead" }, suggestion.summary),
    h(
      "p",
      {},
      evidence.text,
      change && [" It would have saved ", h("b", {}, plural(suggestion.saved, "re-prompt")), "."],
      " ",
      h("a", { href: linkTo("calls", { app, tool, outcome: change && "reprompted" }) }, "See the calls"),
    ),
    change && h("pre", {}, lines(change).join("\n")),
    suggestion.note && h("p", { class: "muted" }, suggestion.note),
    suggestion.can_apply && action("Apply", apply, { class: "primary" }),
  );
}
