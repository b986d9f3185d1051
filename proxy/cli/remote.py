"""Talks to a running server's admin API."""

import json
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from proxy.cli.output import BAD_INPUT, fail

if TYPE_CHECKING:
    import httpx

DEFAULT_SERVER = "http://127.0.0.1:8787"

_option = partial(typer.Option, rich_help_panel="Which server")
Server = Annotated[str, _option(metavar="URL", envvar="TOOLMEND_SERVER", help="The running toolmend.")]
Token = Annotated[
    str | None, _option("--admin-token", metavar="TOKEN", envvar="TOOLMEND_ADMIN_TOKEN", help="Its admin token.")
]
App = Annotated[str | None, _option(metavar="NAME", help="The app, if not the default one.")]


@dataclass(frozen=True)
class Remote:
    server: str
    token: str | None
    app: str | None

    def call(self, method: str, path: str, body: Any = None, if_match: int | None = None, **query: Any) -> Any:
        import httpx

        try:
            response = httpx.request(
                method,
                f"{self.server.rstrip('/').removesuffix('/v1')}/admin/{path}",
                params={key: value for key, value in (query | {"app": self.app}).items() if value is not None},
                headers=self._headers(if_match),
                content=body if isinstance(body, bytes | None) else json.dumps(body),
                timeout=120,
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = "the admin token is malformed" if isinstance(error, httpx.LocalProtocolError) else error
            fail(f"can't reach {self.server}: {cause}. Is `toolmend serve` running? --server names another one.")
        return self._answer(response)

    def _headers(self, if_match: int | None) -> dict[bytes, bytes]:
        headers = {}
        if self.token:
            headers[b"authorization"] = f"Bearer {self.token}".encode()
        if if_match:
            headers[b"if-match"] = f'"{if_match}"'.encode()
        return headers

    def _answer(self, response: "httpx.Response") -> Any:
        try:
            answer: Any = response.json() if response.content else None
            if response.is_success:
                return answer
            fail(answer["error"]["message"], status=BAD_INPUT if response.status_code == 422 else 1)
        except (ValueError, KeyError, TypeError):
            fail(f"{self.server} does not answer like toolmend (status {response.status_code})")
