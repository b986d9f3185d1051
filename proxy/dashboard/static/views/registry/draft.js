// A tool's text while it is edited. It is kept until it is saved or discarded.

import { api, ifVersion, toolPath } from "../../data/api.js";
import { pauseInTyping, useLoad } from "../../data/load.js";
import { isAnyRemembered, keptStore, useStore } from "../../data/store.js";

const storeOf = (app, name) => keptStore(`draft ${JSON.stringify([app, name])}`, null, { outlastsReload: true });

// A draft does not outlast its tab, and a page can't tell whether that is being closed.
addEventListener("beforeunload", (event) => isAnyRemembered("draft ") && event.preventDefault());

// A draft is `{ text, version }`: `version` is the one that it was made from, and is absent for a new tool.
export const useDraft = (app, name) => [useStore(storeOf(app, name)), (draft) => startDraft(app, name, draft)];
export const startDraft = (app, name, draft) => storeOf(app, name).set(draft);
export const currentDraft = (app, name) => storeOf(app, name).value;

export const postDraft = (path, query, name, text, signal) =>
  api(`drafts/${path}`, query, { method: "POST", body: JSON.stringify({ name, text }), signal });

export function useDraftCheck(app, name, text, isTyped) {
  return useLoad(["draft", app, name, text], async (signal) => {
    if (isTyped) await pauseInTyping();
    return postDraft("check", { app }, name, text, signal);
  });
}

export async function saveDraft(app, name, { text, version }) {
  const checked = await postDraft("check", { app }, name, text);
  if (!checked.ok) throw new Error("Nothing was saved: correct the errors first.");
  if (checked.exists && !version) throw new Error(`Nothing was saved: there is already a tool named ${checked.name}.`);
  return api(
    toolPath(checked.name),
    { app, exact: true },
    { method: "PUT", body: text, headers: version ? ifVersion(version) : {} },
  );
}

export function template(name, format) {
  if (format === "json") {
    const parameters = { type: "object", properties: {} };
    return JSON.stringify({ name: name ?? "my_tool", parameters, policy: {} }, null, 2);
  }
  if (name) {
    return `name: ${JSON.stringify(name)}
# With no parameters, the policy applies to the schema in each request.
policy:
  fields: {}
`;
  }
  return `name: my_tool
description: What it does.
parameters:
  type: object
  additionalProperties: false
  required: [city]
  properties:
    city: {type: string, description: The city's name.}
`;
}
