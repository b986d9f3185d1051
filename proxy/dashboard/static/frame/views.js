import { Approvals } from "../views/approvals/approvals.js";
import { Calls } from "../views/calls/calls.js";
import { Compare } from "../views/compare.js";
import { Limits } from "../views/limits.js";
import { Overview } from "../views/overview/overview.js";
import { Registry } from "../views/registry/registry.js";
import { Suggestions } from "../views/suggestions.js";
import { Trial } from "../views/trial/trial.js";

// A view of the journal has a period, and can show all apps at once.
export const VIEWS = [
  { name: "overview", title: "Overview", View: Overview, ofJournal: true },
  { name: "calls", title: "Calls", View: Calls, ofJournal: true },
  { name: "compare", title: "Compare", View: Compare, ofJournal: true },
  { name: "approvals", title: "Approvals", View: Approvals, ofAllApps: true },
  { name: "limits", title: "Limits", View: Limits },
  { name: "suggestions", title: "Suggestions", View: Suggestions, ofJournal: true },
  { name: "registry", title: "Registry", View: Registry },
  { name: "try", title: "Try a call", View: Trial },
];

export const viewNamed = (name) => VIEWS.find((view) => view.name === name) ?? VIEWS[0];
