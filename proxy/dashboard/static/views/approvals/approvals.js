// The calls that wait for a person, and the latest decisions.

import { api } from "../../data/api.js";
import { useApi, useLoad } from "../../data/load.js";
import { linkTo } from "../../frame/route.js";
import { html, useLayoutEffect, useState } from "../../html.js";
import { Empty } from "../../parts/card.js";
import { Disclosure } from "../../parts/controls.js";
import { count } from "../../parts/format.js";
import { LoadFailure, Loaded } from "../../parts/loaded.js";
import { Approval } from "./approval.js";

const POLL_MS = 3000;

export function Approvals({ params: { app, id } }) {
  if (id) return html`<${One} key=${id} id=${id} />`;
  return html`
    <div class="approvals">
      <${Waiting} key=${app} app=${app} />
      <${Disclosure} name="decided" summary="Latest decisions"><${Decided} app=${app} /><//>
    </div>
  `;
}

// A card keeps its place whatever becomes of it, and new ones come below, so nothing slides under a finger.
function useWaiting(app) {
  const [state, setState] = useState({});
  const first = useApi("approvals", { app });
  const merge = (found, more = {}) =>
    setState((old) => {
      const cards = new Map(old.cards);
      // A list that was on its way must not undo a decision.
      for (const one of found) if (!cards.get(one.id)?.decision || one.decision) cards.set(one.id, one);
      return { ...old, cards, ...more };
    });

  useLayoutEffect(() => {
    if (first.busy || !first.data) return;
    const stop = new AbortController();
    const options = { signal: stop.signal };
    let timer;
    let open = [];

    async function take(page) {
      const listed = new Set(page.data.map((one) => one.id));
      const gone = await Promise.all(
        open.filter((id) => !listed.has(id)).map((id) => api(`approvals/${id}`, {}, options)),
      );
      open = [...listed];
      merge([...gone, ...page.data.toReversed()], { total: page.total, listed: listed.size, error: null });
    }
    async function poll(page) {
      try {
        await take(page ?? (await api("approvals", { app }, options)));
      } catch (error) {
        if (stop.signal.aborted) return;
        merge([], { error });
        if (!error.mayPass) return;
      }
      if (!stop.signal.aborted) timer = setTimeout(() => poll(), POLL_MS);
    }
    setState({});
    poll(first.data);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [first.data, first.busy]);
  return { first, ...state, merge };
}

function Waiting({ app }) {
  const { first, cards, total, listed, error, merge } = useWaiting(app);
  if (!cards) return html`<${Loaded} from=${{ ...first, data: undefined }} what="the approvals" />`;
  const card = (one) => html`<${Approval} key=${one.id} approval=${one} onDecided=${(now) => merge([now])} />`;
  return html`
    ${cards.size ? [...cards.values()].map(card) : html`<${Nothing} />`}
    ${total > listed && html`<p class="note">${count(total - listed)} older ones come as these are decided.</p>`}
    ${error && html`<${LoadFailure} error=${error} what="the approvals" isOld />`}
  `;
}

function Nothing() {
  return html`
    <${Empty} title="Nothing waits">
      <p>A call that breaks a rule with <code>on_fail: approve</code> shows up here by itself.</p>
    <//>
  `;
}

function Decided({ app }) {
  const show = ({ data }) =>
    data.length ? data.map((one) => html`<${Approval} key=${one.id} approval=${one} />`) : html`<p>None yet.</p>`;
  const latest = useApi("approvals", { app, status: "decided", limit: 25 });
  return html`<${Loaded} from=${latest} what="the decisions">${show}<//>`;
}

function One({ id }) {
  const loaded = useLoad(["approval", id], (signal) => api(`approvals/${encodeURIComponent(id)}`, {}, { signal }));
  return html`
    <div class="approvals">
      <${Loaded} from=${loaded} what="the approval">
        ${(one) => html`<${Approval} approval=${one} onDecided=${loaded.replace} />`}
      <//>
      <p><a class="button" href=${linkTo("approvals")}>See all that wait</a></p>
    </div>
  `;
}
