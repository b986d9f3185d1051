"""Serves the dashboard's files. They hold no data, which comes through the admin API and its guard."""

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
    "cache-control": "no-cache",
}


def mount_dashboard(api: FastAPI) -> None:
    files = {path.relative_to(_FOLDER).as_posix(): path for path in _FOLDER.rglob("*") if path.suffix in _TYPES}

    @api.get("/ui/{name:path}", include_in_schema=False)
    def file(name: str) -> Response:
        if not name:
            return Response(status_code=307, headers={"location": "../ui"})
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), media_type=_TYPES[files[name].suffix], headers=_HEADERS)

    @api.get("/ui", include_in_schema=False)
    def page() -> Response:
        return file("index.html")
