import { api } from "../api.js";
import { diff } from "../diff.js";
import { h } from "../dom.js";
import { action, card, code, empty, json, moment, table } from "../parts.js";
import { linkTo, reload } from "../route.js";
import { outcomeTable } from "./overview.js";

const documentOf = ({ name, match, description, parameters, policy }) => ({ name, match, description, parameters, policy });
const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? code(part) : part));

export async function registry({ app = "default", tool }) {
  const { data } = await api("tools", { app });
  if (!data.length) {
    return empty(
      "No tools are registered",
      "Calls are still checked against the schemas in each request. Register a tool to add stricter limits, defaults, aliases and rules.",
      code("toolmend tools put tools.yaml"),
    );
  }
  const chosen = data.find(({ name }) => name === tool)?.name ?? data[0].name;
  const links = data.map(({ name, version }) =>
    h(
      "a",
      { href: linkTo("registry", { tool: name }), "aria-current": name === chosen && "true" },
      h("span", {}, name),
      h("small", {}, version ? `v${version}` : "file"),
    ),
  );
  return h("div", { class: "split" }, h("div", { class: "card list" }, links), h("div", {}, await detail(app, chosen)));
}

async function detail(app, name) {
  const path = `tools/${encodeURIComponent(name)}`;
  // The tool itself is served from memory, and can be shown with the database away.
  const [tool, history, stats] = await Promise.all([
    api(path, { app }),
    api(`${path}/versions`, { app }).catch(() => null),
    api("stats", { app, tool: name }).catch(() => null),
  ]);
  const used = stats?.tools[0];
  const findings = tool.warnings.map((found) => [code(found.path), found.name, withCode(found.advice)]);
  return [
    card(
      name,
      tool.description && h("p", {}, tool.description),
      tool.source === "file" && h("p", { class: "muted" }, "Declared in a file: change it there."),
      h("details", {}, h("summary", {}, "Schema and policy"), json(documentOf(tool))),
      h("p", {}, h("a", { href: linkTo("try", { tool: name }) }, "Try a call")),
    ),
    card(
      "Lint",
      findings.length ? table(["Path", "Finding", "Advice"], findings) : h("p", { class: "muted" }, "No findings."),
    ),
    used &&
      card(
        "Before and after",
        outcomeTable(
          "Version",
          used.versions,
          ({ version }) => (version ? `v${version}` : "unversioned"),
          used.invalid > 0,
        ),
      ),
    history &&
      tool.source !== "file" &&
      card("History", history.data.map((entry, at) => version(entry, history.data[at - 1], tool, path)).reverse()),
  ];
}

function version(entry, before, tool, path) {
  const differs = (key) => JSON.stringify(before[key]) !== JSON.stringify(entry[key]);
  const changed = (stored) => Object.entries(documentOf(stored)).filter(([key]) => differs(key));
  const text = (stored) => JSON.stringify(Object.fromEntries(changed(stored)), null, 1).replace(/\n */g, " ");
  const rollBack = () =>
    api(
      `${path}/rollback`,
      { app: tool.app },
      { method: "POST", body: { version: entry.version }, version: tool.version },
    ).then(reload);
  const changes = h("details", {}, h("summary", {}, "What changed"));
  changes.addEventListener("toggle", () => changes.append(diff(text(before), text(entry), ["Before", "After"])), {
    once: true,
  });
  return h(
    "div",
    { class: "version" },
    h("b", {}, `v${entry.version}`),
    h("span", { class: "muted" }, moment(entry.updated_at)),
    entry.deleted
      ? "deleted"
      : entry.version === tool.version
        ? h("span", { class: "badge valid" }, "current")
        : action("Roll back to this", rollBack),
    before && !before.deleted && !entry.deleted && changes,
  );
}
