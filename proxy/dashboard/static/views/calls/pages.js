// Loads the list of calls, and more of it on demand.

import { useAction } from "../../data/action.js";
import { api } from "../../data/api.js";
import { pauseInTyping, useLoad } from "../../data/load.js";
import { useKept } from "../../data/store.js";
import { route } from "../../frame/route.js";

const PAGE = 25;
const MAX_LIMIT = 1000;

const typed = (text) => text?.trim() || null;

function queryFor(params) {
  const id = typed(params.id);
  if (id) return { id, app: params.app };
  return { ...params, id, tool_contains: typed(params.tool_contains), model_contains: typed(params.model_contains) };
}

const joined = (first, next) => ({ ...next, total: first.total, data: [...first.data, ...next.data] });

export function useCalls(params) {
  const query = queryFor(params);
  const [length, setLength] = useKept("length of calls", PAGE);
  const page = (before, limit, signal) =>
    api("calls", { ...query, before, limit: Math.min(limit, MAX_LIMIT) }, { signal });

  const calls = useLoad(["calls", query], async (signal, shown) => {
    if (route.value.arrival === "typing") await pauseInTyping();
    const first = await page(null, Math.max(length, shown?.data.length ?? 0), signal);
    const oldest = shown?.data.at(-1)?.number;
    if (!first.has_more || !(oldest < first.next)) return first;
    // New calls have come since, and must not push out those that were being read.
    const rest = await page(first.next, Math.max(first.total - shown.total, PAGE), signal);
    return joined(first, rest);
  });

  const older = useAction("older calls", [query, calls.data?.next], async () => {
    const longer = joined(calls.data, await page(calls.data.next, PAGE));
    calls.replace(longer);
    setLength(longer.data.length);
  });
  return { calls, older };
}
