"""Reads an app's keys from the config file. No error here quotes one."""

import ipaddress
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ValidationError

from proxy.config.settings import Settings
from tool_registry.apps import Keys
from tool_registry.errors import InvalidDocument


def _fits_a_header(key: str) -> str:
    # A secret that was read from a file often ends in a newline.
    key = key.strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise ValueError("a key is made of printable ASCII, with no spaces")
    return key


def _listed(keys: Any) -> Any:
    if not keys:
        raise ValueError("give at least one key, or leave the setting out to let every caller in")
    return [keys] if isinstance(keys, str) else keys


Key = Annotated[str, AfterValidator(_fits_a_header)]


class _Written(BaseModel):
    admin_tokens: dict[str, Key] = {}
    client_keys: Annotated[list[Key], BeforeValidator(_listed)] = []
    upstream_key: Key | None = None


KEY_SETTINGS = tuple(_Written.model_fields)


def read_keys(source: dict[str, Any], upstream: str | None, server: Settings) -> Keys:
    """`upstream` is the one that the file names for this app."""
    try:
        written = _Written.model_validate(source)
    except ValidationError as error:
        raise InvalidDocument.from_pydantic(error) from None
    if server.admin_token in written.admin_tokens.values():
        raise InvalidDocument([("admin_tokens", "an app's token must differ from the server's admin token")])
    if written.upstream_key is None:
        return Keys(written.admin_tokens, tuple(written.client_keys))
    if upstream is None:
        raise InvalidDocument([("upstream_key", "needs an `upstream` in this file, and goes to no other")])
    if not written.client_keys and not is_loopback(server.host):
        reason = "needs `client_keys` unless the server is bound to loopback, or any caller could spend it"
        raise InvalidDocument([("upstream_key", reason)])
    return Keys(written.admin_tokens, tuple(written.client_keys), written.upstream_key, upstream)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
