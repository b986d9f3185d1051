"""`/docs`: the admin API as a plain page. It shares that API's origin, so it runs no script and loads nothing."""

import json
from html import escape
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse

_STYLE = (
    ":root{color-scheme:light dark}body{font:16px/1.5 system-ui;max-width:52rem;margin:2rem auto;padding:0 1rem}"
    "h2{font:600 1.05rem ui-monospace,monospace;margin:2rem 0 .25rem}p,ul{margin:.25rem 0}pre{overflow:auto}"
)
_HEADERS = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"}


def mount_reference(api: FastAPI) -> None:
    @api.api_route("/docs", methods=["GET", "HEAD"], include_in_schema=False)
    def reference() -> HTMLResponse:
        paths = api.openapi()["paths"]
        sections = [_section(method, path, found) for path in paths for method, found in paths[path].items()]
        page = (
            '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f"<title>toolmend API</title><style>{_STYLE}</style><main><h1>toolmend API</h1>"
            f'<p>For tools, the same is in <a href="openapi.json">openapi.json</a>.</p>'
            f"{''.join(sections)}</main></html>"
        )
        return HTMLResponse(page, headers=_HEADERS)


def _section(method: str, path: str, operation: dict[str, Any]) -> str:
    description = operation.get("description") or operation.get("summary", "")
    parts = [f"<h2>{method.upper()} {escape(path)}</h2><p>{escape(description)}</p><ul>"]
    for parameter in operation.get("parameters", ()):
        about = escape(parameter.get("description", ""))
        parts.append(f"<li><code>{escape(parameter['name'])}</code> ({parameter['in']}) {about}</li>")
    parts.append("</ul>")
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    if "example" in body:
        parts.append(f"<pre>{escape(json.dumps(body['example'], indent=2, ensure_ascii=False))}</pre>")
    return "".join(parts)
