"""Serves the dashboard's files. They hold no data, which comes through the admin API and its guard."""

import hashlib
from pathlib import Path

from fastapi import FastAPI, HTTPException, Response

_FOLDER = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}
_FOR_GOOD = "max-age=31536000, immutable"


def mount_dashboard(api: FastAPI) -> None:
    paths = [path for path in sorted(_FOLDER.rglob("*")) if path.suffix in _TYPES]
    files = {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}
    # The page names its files under a digest of them all, so a browser fetches them once for each release.
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:12]
    files["index.html"] = _page(files, digest)

    def response(name: str, caching: str = "no-cache") -> Response:
        if name not in files:
            raise HTTPException(404)
        headers = _HEADERS | {"cache-control": caching}
        return Response(files[name], media_type=_TYPES[Path(name).suffix], headers=headers)

    @api.get("/ui/v-{version}/{name:path}", include_in_schema=False)
    async def versioned_file(version: str, name: str) -> Response:
        # During an upgrade the page may have come from another replica.
        return response(name, _FOR_GOOD if version == digest else "no-cache")

    @api.get("/ui/{name:path}", include_in_schema=False)
    async def file(name: str) -> Response:
        if not name:
            return Response(status_code=307, headers={"location": "../ui"})
        return response(name)

    @api.get("/ui", include_in_schema=False)
    async def page() -> Response:
        return response("index.html")


def _page(files: dict[str, bytes], digest: str) -> bytes:
    """With every module listed, the browser need not find them one level of imports at a time."""
    preloads = "".join(f'  <link rel="modulepreload" href="ui/{name}">\n' for name in files if name.endswith(".js"))
    page = files["index.html"].decode().replace("</head>", f"{preloads}</head>")
    return page.replace('="ui/', f'="ui/v-{digest}/').encode()
