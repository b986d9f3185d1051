import { api } from "../api.js";
import { diff } from "../diff.js";
import { h } from "../dom.js";
import { OUTCOMES, action, badge, card, code, empty, moment, plural, select, toolName } from "../parts.js";
import { linkTo, refine } from "../route.js";

export async function calls({ app, days, tool, model, outcome, id }) {
  const since = days && new Date(Date.now() - days * 86_400_000).toISOString();
  const list = h("div", { class: "calls" });
  async function addPage(before) {
    const page = await api("calls", { app, tool, model, outcome, id, since, before, limit: 25 });
    list.append(...page.data.map(entry));
    return page.has_more && action("Show older calls", () => addPage(page.next));
  }
  const more = await addPage();
  const filter = (name, label, value) =>
    h("input", {
      type: "search",
      "aria-label": label,
      placeholder: label,
      value,
      onchange: (event) => refine({ [name]: event.target.value.trim() }),
    });
  const nothing =
    tool || model || outcome || id
      ? "No call matches these filters."
      : "Each checked call is listed here, newest first.";
  return [
    h(
      "div",
      { class: "filters" },
      select("Outcome", [["", "Any outcome"], ...Object.entries(OUTCOMES)], outcome, (chosen) =>
        refine({ outcome: chosen }),
      ),
      filter("tool", "Tool", tool),
      filter("model", "Model", model),
      filter("id", "x-toolmend-id", id),
    ),
    list.children.length ? card(null, list, more) : empty("No calls", nothing),
  ];
}

function entry(call) {
  const place = (finding) => (finding.field ? `${finding.field}: ` : "");
  const findings = [
    ...call.faults.map((fault) => place(fault) + fault.kind),
    ...call.repairs.map((made) => place(made) + made.repair),
  ];
  const version = call.tool_version ? `version ${call.tool_version}` : null;
  const facts = [
    plural(call.attempts, "attempt"),
    plural(call.tokens, "token"),
    `${call.seconds.toFixed(2)} s`,
    call.api,
    call.mode,
    version,
  ];
  return h(
    "details",
    {},
    h(
      "summary",
      {},
      h("span", {}, badge(call.outcome)),
      h("b", {}, toolName(call)),
      h("span", {}, [...new Set(findings)].join(" · ")),
      h("span", { class: "muted" }, call.model),
      h("time", { class: "muted" }, moment(call.time)),
    ),
    h(
      "div",
      { class: "detail" },
      values(call),
      h("p", { class: "muted" }, facts.filter(Boolean).join(" · "), " · ", code(call.id)),
    ),
  );
}

function values(call) {
  if (!call.arguments)
    return h("p", {}, "Arguments are not kept. Run with ", code("--journal values"), " to see them here.");
  const [first, last] = [call.arguments[0], call.arguments.at(-1)];
  const delivered = ["withdrawn", "exhausted", "denied"].includes(call.outcome) ? null : last.final;
  const faults = call.arguments.flatMap((attempt, at) =>
    attempt.faults.map((fault) =>
      h("li", {}, `Attempt ${at + 1}: `, code(`/${fault.path.join("/")}`), " ", fault.message),
    ),
  );
  return [
    diff(first.raw, delivered, ["Model sent", call.mode === "enforce" ? "App got" : "Would get"]),
    faults.length > 0 && h("ul", {}, faults),
    call.arguments.some((attempt) => attempt.shortened) &&
      h("p", { class: "muted" }, "Only the start of these arguments was kept."),
    !first.shortened &&
      h(
        "p",
        {},
        h(
          "a",
          { href: linkTo("try", { app: call.app, tool: first.name, arguments: first.raw }) },
          "Try it against the registry",
        ),
      ),
  ];
}
