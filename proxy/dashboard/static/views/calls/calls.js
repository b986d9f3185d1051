import { useApi } from "../../data/load.js";
import { linkTo } from "../../frame/route.js";
import { html, useLayoutEffect, useRef } from "../../html.js";
import { Card, Empty } from "../../parts/card.js";
import { Button, Disclosure } from "../../parts/controls.js";
import { NoCalls } from "../../parts/empty.js";
import { count, instant, plural } from "../../parts/format.js";
import { ActionFailure, LoadFailure, Loaded } from "../../parts/loaded.js";
import { ToolName } from "../../parts/names.js";
import { Glossary } from "../../parts/vocabulary.js";
import { CallDetail } from "./detail.js";
import { Filters, filtersIn } from "./filters.js";
import { useCalls } from "./pages.js";

export function Calls({ params }) {
  const names = useApi("names", { app: params.app });
  const { calls, older } = useCalls(params);
  const show = (page) => {
    if (!page.data.length) return html`<${Nothing} params=${params} names=${names} />`;
    return html`<${List} page=${page} older=${older} params=${params} />`;
  };
  const onlyNamesFailed = names.error && calls.data?.data.length > 0 && !calls.error;
  return html`
    <${Filters} params=${params} names=${names.data} />
    ${onlyNamesFailed && html`<${LoadFailure} error=${names.error} what="the names of tools and models" />`}
    <${Loaded} from=${calls} what="the calls">${show}<//>
    <${Glossary} />
  `;
}

function Nothing({ params, names }) {
  if (params.id?.trim()) {
    return html`
      <${Empty} title="Nothing has this id">
        <p>Give a response's whole <code>x-toolmend-id</code>, or a trace id. Old calls leave the journal,
          and a request with no tools is kept only if upstream failed it.</p>
      <//>
    `;
  }
  const explain = (known) => {
    if (!known.has_traffic || !filtersIn(params).length)
      return html`<${NoCalls} names=${known} app=${params.app} view="calls" />`;
    return html`
      <${Empty} title="No call matches these filters">
        <p><a class="button" href=${linkTo("calls")}>Show all calls</a></p>
      <//>
    `;
  };
  return html`<${Loaded} from=${names} what="the journal">${explain}<//>`;
}

function captionOf(params) {
  if (params.id?.trim()) return "with this id, whatever the other filters say";
  return params.counted || params.suggestion ? "newest first" : "newest first, with any that retries added";
}

function List({ page, older, params }) {
  const list = useRef();
  const firstNew = useRef(null);
  useLayoutEffect(() => {
    list.current.querySelectorAll(".calls > details > summary")[firstNew.current]?.focus();
    firstNew.current = null;
  }, [page.data.length]);
  function showOlder() {
    firstNew.current = page.data.length;
    older.run();
  }
  const areTurns = params.turn || page.data.every((call) => call.origin === "turn");
  const title = plural(page.total, areTurns ? "turn" : "call");
  return html`
    <${Card} title=${title} actions=${html`<span class="muted">${captionOf(params)}</span>`}>
      <div ref=${list}><${CallRows} calls=${page.data} isSought=${Boolean(params.id?.trim())} /></div>
      <${ActionFailure} error=${older.error} />
      <p class="row">
        <span class="muted">${count(page.data.length)} of ${count(page.total)}</span>
        ${page.has_more && html`<${Button} unready=${older.busy} onClick=${showOlder}>Show older calls<//>`}
      </p>
    <//>
  `;
}

export function CallRows({ calls, isSought = false }) {
  return html`
    <div class="calls">
      ${calls.map((call) => html`<${Call} key=${call.number} call=${call} isSought=${isSought} />`)}
    </div>
  `;
}

function Call({ call, isSought }) {
  const colour = call.origin === "fallback" ? "" : call.outcome;
  const summary = html`
    <span><span class="badge ${colour}" title=${call.summary}>${call.label}</span></span>
    ${call.tool ? html`<b><${ToolName} row=${call} /></b>` : html`<span class="muted">no call</span>`}
    <span class="findings">${findingsOf(call).join(" · ")}</span>
    <span class="muted">${call.model}</span>
    <time class="muted" datetime=${call.time}>${instant(call.time)}</time>
  `;
  return html`
    <${Disclosure} name=${`call ${call.number} ${isSought}`} summary=${summary} startsOpen=${isSought}>
      <${CallDetail} call=${call} />
    <//>
  `;
}

function findingsOf(call) {
  const placed = (field, name) => (field ? `${field}: ${name}` : name);
  const isNamedRule = (fault) => fault.kind === "rule" && call.broken_rules.length > 0;
  const findings = [
    ...call.faults.filter((fault) => !isNamedRule(fault)).map((fault) => placed(fault.field, fault.kind)),
    ...call.broken_rules.map(({ rule }) => `broke ${rule}`),
    ...call.repairs.map((made) => placed(made.field, made.repair)),
    ...call.changed.map((field) => placed(field, "changed")),
  ];
  if (!["first-reply", "turn", "result"].includes(call.origin)) findings.unshift(call.origin);
  if (call.upstream_failure) findings.push(`upstream: ${call.upstream_failure}`);
  if (call.healed?.length) findings.push("request healed");
  return [...new Set(findings)];
}
