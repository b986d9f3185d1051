"""Puts the proxy's loop inside an SDK's client."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, Unpack

from proxy.core.checker import Checker
from proxy.core.model.context import Context
from proxy.core.model.prompt import Prompt
from proxy.errors import ProxyError
from tool_registry.model_tool import ModelTool
from tool_registry.spelling import fold_tool_name
from toolmend._host import Wrapping
from toolmend._http import wrapped_http_client
from toolmend._results import Result
from toolmend._settings import WrapSettings, read_settings
from toolmend._tools import ToolSource, catalog_of

Client = TypeVar("Client")

# Bedrock's and Vertex's clients are none of these, and speak routes that are not checked.
_CLIENTS = {"openai.OpenAI", "openai.AsyncOpenAI", "anthropic.Anthropic", "anthropic.AsyncAnthropic"}


def wrap(
    client: Client,
    tools: Iterable[ToolSource] = (),
    *,
    on_call: Callable[[Result], object] | None = None,
    **settings: Unpack[WrapSettings],
) -> Client:
    """A copy of an OpenAI or Anthropic client, whose tool calls are checked, repaired and asked for again.

    `tools` adds schemas, validators and policies to the tools that each request offers. `on_call` is told of each call.
    """
    kinds = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(client).__mro__}
    if kinds.isdisjoint(_CLIENTS):
        raise TypeError(f"wrap takes one of {', '.join(sorted(_CLIENTS))}, and got {type(client).__name__}")
    if inspect.iscoroutinefunction(on_call):
        raise TypeError("on_call must be a plain function: it is not awaited")
    sdk: Any = client
    own = read_settings(settings, WrapSettings.__optional_keys__)
    wrapping = Wrapping(_CheckerOfModels(catalog_of(tools), own), own, sdk.base_url.path.rstrip("/"), on_call)
    changes = {"http_client": wrapped_http_client(sdk._client, wrapping)}
    # WebSockets don't pass through the HTTP client. Under a policy they fail on this address, which says why.
    if wrapping.checker.is_guarded and hasattr(sdk, "websocket_base_url"):
        changes["websocket_base_url"] = "toolmend://websockets-are-not-checked"
    wrapped: Client = sdk.copy(**changes)
    return wrapped


class _CheckerOfModels(Checker):
    def context_for(self, prompt: Prompt) -> Context | None:
        """A class is often `Refund` where its tool is `refund`. Its validators would then never run."""
        named = [name for _, name in prompt.tools.by_name] if prompt.tools else []
        named += [prompt.answer_form.name] if prompt.answer_form else []
        for tool in self.tools.guarded(self.settings.mode):
            if not isinstance(tool, ModelTool) or tool.name in named:
                continue
            for name in named:
                if fold_tool_name(name) == fold_tool_name(tool.name) and not self.tools.find(name):
                    fix = f'{{"name": "{name}", "parameters": {tool.model.__name__}}}'
                    message = f"client: the request has {name!r}, and the model is named {tool.name!r}; give wrap {fix}"
                    raise ProxyError(400, "invalid_request", message, final=True)
        return super().context_for(prompt)
