import { useKept } from "../../data/store.js";
import { linkTo } from "../../frame/route.js";
import { html, useLayoutEffect, useRef } from "../../html.js";
import { SearchBox, contains } from "../../parts/controls.js";
import { Wrapped } from "../../parts/names.js";

export function ToolList({ app, tools, deleted, chosen }) {
  const [part, setPart] = useKept("filter registry", "");
  const list = useRef();
  useLayoutEffect(() => reveal(list.current), [app, chosen]);
  const all = [
    ...tools.map(({ name, source, version }) => ({ name, note: source === "file" ? "file" : `v${version}` })),
    ...deleted.map(({ name }) => ({ name, note: "deleted" })),
  ];
  const matching = all.filter(({ name }) => contains(name, part));
  const link = ({ name, note }) => html`
    <a key=${name} href=${linkTo("registry", { tool: name })} aria-current=${name === chosen ? "true" : null}>
      <span><${Wrapped} name=${name} /></span><small>${note}</small>
    </a>
  `;
  return html`
    <div class="card tool-list">
      <a class="button" href=${linkTo("registry", { edit: "yaml" })}>Add a tool</a>
      <${SearchBox} label="Filter tools" value=${part} onText=${setPart} />
      <nav ref=${list} aria-label="Tools" data-keeps-scroll>${matching.map(link)}</nav>
      ${part && html`<small class="muted">${matching.length} of ${all.length} tools</small>`}
    </div>
  `;
}

// Unlike scrollIntoView, this moves the list alone and not the page.
function reveal(list) {
  const link = list.querySelector("[aria-current]");
  if (!link) return;
  const top = link.offsetTop - list.scrollTop;
  if (top + link.offsetHeight <= 0 || top >= list.clientHeight) list.scrollTop = link.offsetTop;
}
