"""What the admin routes share."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response

from proxy.config.documents import read_document
from proxy.config.settings import Settings
from proxy.dialects import envelope
from proxy.errors import ProxyError
from proxy.executor.checks import CheckExecutor
from proxy.observe.metrics import Metrics
from tool_registry.errors import DatabaseUnavailable
from tool_registry.registry import Registry
from tool_registry.storage.database import Database

MAX_BODY_BYTES = 20 * 2**20


@dataclass(frozen=True)
class Admin:
    settings: Settings
    registry: Registry
    database: Database
    executor: CheckExecutor
    metrics: Metrics

    def current_registry(self) -> Registry:
        """With what other replicas wrote a moment ago; or, with the database away, as last known."""
        with suppress(DatabaseUnavailable):
            self.registry.refresh()
        return self.registry


class JsonResponse(Response):
    """Unlike FastAPI's own, it can carry a lone surrogate and a number's spelling."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return envelope.dumps(content)


def versioned(content: Any, version: int, status: int = 200) -> JsonResponse:
    return JsonResponse(content, status, headers={"etag": f'"{version}"'})


def takes_body(example: Any, kinds: tuple[str, ...] = ("json", "yaml")) -> dict[str, Any]:
    """OpenAPI for a route that reads its own body."""
    content = {f"application/{kind}": {"schema": {}, "example": example} for kind in kinds}
    return {"requestBody": {"required": True, "content": content}}


async def _admin(request: Request) -> Admin:
    admin: Admin = request.app.state.admin
    return admin


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise ProxyError(413, "request_too_large", f"the body is larger than {MAX_BODY_BYTES >> 20} MiB")
    return bytes(body)


async def _document(request: Request) -> Any:
    return await asyncio.to_thread(read_document, await _body(request))


Context = Annotated[Admin, Depends(_admin)]
Body = Annotated[bytes, Depends(_body)]
Document = Annotated[Any, Depends(_document)]
IfMatch = Annotated[str | None, Header(description="Write only if this is still the ETag.")]
