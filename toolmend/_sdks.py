"""Where each SDK keeps its HTTP client, and how a copy of it gets another."""

import copy
from typing import Any, Protocol

# WebSockets don't pass through the HTTP client. Under a policy they fail on this address, which says why.
_NO_WEBSOCKETS = "toolmend://websockets-are-not-checked"


class Sdk(Protocol):
    http_clients: list[Any]
    base_url: str

    def copy(self, http_clients: list[Any], *, allows_websockets: bool) -> Any: ...


class _OpenAiOrAnthropic:
    def __init__(self, client: Any) -> None:
        self._client, self.http_clients, self.base_url = client, [client._client], str(client.base_url)

    def copy(self, http_clients: list[Any], *, allows_websockets: bool) -> Any:
        changes = {"http_client": http_clients[0]}
        if not allows_websockets and hasattr(self._client, "websocket_base_url"):
            changes["websocket_base_url"] = _NO_WEBSOCKETS
        return self._client.copy(**changes)


class _Ollama:
    def __init__(self, client: Any) -> None:
        self._client, self.http_clients, self.base_url = client, [client._client], str(client._client.base_url)

    def copy(self, http_clients: list[Any], *, allows_websockets: bool) -> Any:
        twin = copy.copy(self._client)
        twin._client = http_clients[0]
        return twin


class _Google:
    """One client has both an HTTP client that blocks and one that does not."""

    def __init__(self, client: Any) -> None:
        self._client, api = client, client._api_client
        if api._use_google_auth_sync() or api._use_google_auth_async():
            raise TypeError("for mutual TLS, give the client your own httpx_client and httpx_async_client")
        self.http_clients = [api._httpx_client, api._async_httpx_client]
        self.base_url = api._http_options.base_url or ""

    def copy(self, http_clients: list[Any], *, allows_websockets: bool) -> Any:
        api = copy.copy(self._client._api_client)
        api._httpx_client, api._async_httpx_client = http_clients
        # Only where these are set does it leave aiohttp alone.
        given = dict(zip(("httpx_client", "httpx_async_client"), http_clients, strict=True))
        api._http_options, api._aiohttp_sessions = api._http_options.model_copy(update=given), {}
        # The original closes its connections once nothing refers to it.
        api.original = self._client
        if not allows_websockets:
            api._websocket_base_url = lambda *_: _NO_WEBSOCKETS
        twin = object.__new__(type(self._client))
        twin._get_api_client = lambda **_: api
        type(twin).__init__(twin)
        return twin


# Anthropic's clients for Bedrock and Vertex are none of these, and speak routes that are not checked.
_SDKS: dict[str, type[_OpenAiOrAnthropic | _Ollama | _Google]] = {
    "openai.OpenAI": _OpenAiOrAnthropic,
    "openai.AsyncOpenAI": _OpenAiOrAnthropic,
    "anthropic.Anthropic": _OpenAiOrAnthropic,
    "anthropic.AsyncAnthropic": _OpenAiOrAnthropic,
    "ollama.Client": _Ollama,
    "ollama.AsyncClient": _Ollama,
    "google.genai.Client": _Google,
}


def sdk_of(client: object) -> Sdk:
    """Raises TypeError."""
    for kind in type(client).__mro__:
        for name, sdk in _SDKS.items():
            package, _, class_name = name.rpartition(".")
            if kind.__name__ == class_name and f"{kind.__module__}.".startswith(f"{package}."):
                return sdk(client)
    raise TypeError(f"wrap takes one of {', '.join(sorted(_SDKS))}, and got {type(client).__name__}")
