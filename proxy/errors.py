"""An error that toolmend itself gives to a client. The client's dialect renders it."""

from typing import Any


class ProxyError(Exception):
    """`final` asks SDKs not to send the request again. `details` go into the error object."""

    def __init__(self, status: int, code: str, message: str, *, final: bool = False, **details: Any) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.final = final
        self.details = details


def bad_upstream_reply(cause: str) -> ProxyError:
    return ProxyError(502, "upstream_bad_reply", f"upstream: {cause}")


def shutting_down() -> ProxyError:
    return ProxyError(503, "shutting_down", "toolmend: shutting down; send the request again")
