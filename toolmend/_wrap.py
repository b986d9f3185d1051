"""Puts the proxy's loop inside an SDK's client."""

import inspect
from collections.abc import Callable, Iterable
from typing import TypeVar, Unpack
from urllib.parse import urlsplit

from proxy.core.checker import Checker
from proxy.core.model.context import Context
from proxy.core.model.prompt import Prompt
from proxy.errors import ProxyError
from tool_registry.conditions import Validators
from tool_registry.model_tool import ModelTool
from tool_registry.spelling import fold_tool_name
from toolmend._guards import Approve, Guards
from toolmend._host import Wrapping
from toolmend._http import wrapped_http_client
from toolmend._results import Result
from toolmend._sdks import sdk_of
from toolmend._settings import WrapSettings, read_settings
from toolmend._tools import ToolSource, catalog_of

Client = TypeVar("Client")


def wrap(
    client: Client,
    tools: Iterable[ToolSource] = (),
    *,
    on_call: Callable[[Result], object] | None = None,
    approve: Approve | None = None,
    database: str | None = None,
    signing_secret: str | None = None,
    **settings: Unpack[WrapSettings],
) -> Client:
    """A copy of an OpenAI, Anthropic, Ollama or Gemini client, whose calls are checked, repaired and asked for again.

    `tools` adds schemas, validators and policies to the tools that each request offers. `on_call` is told of each call.
    `approve` decides about calls that need approval, `database` keeps limits, and `signing_secret` signs checks.
    """
    sdk = sdk_of(client)
    if inspect.iscoroutinefunction(on_call):
        raise TypeError("on_call must be a plain function: it is not awaited")
    if any(isinstance(getattr(http, "wrapping", None), Wrapping) for http in sdk.http_clients):
        raise TypeError("this client is already wrapped; wrap the original, with all the tools")
    own = read_settings(settings, WrapSettings.__optional_keys__)
    if inspect.iscoroutinefunction(approve) and not any(
        inspect.iscoroutinefunction(http.send) for http in sdk.http_clients
    ):
        raise TypeError("approve is async, and the client is not")
    catalog = catalog_of(tools, own.unknown_keys)
    guards = Guards(catalog, approve, database, signing_secret)
    wrapping = Wrapping(_CheckerOfModels(catalog, own), own, urlsplit(sdk.base_url).path.rstrip("/"), on_call, guards)
    http_clients = [wrapped_http_client(http, wrapping) for http in sdk.http_clients]
    wrapped: Client = sdk.copy(http_clients, allows_websockets=not wrapping.checker.is_guarded)
    return wrapped


class _CheckerOfModels(Checker):
    def context_for(self, prompt: Prompt) -> Context | None:
        """A class is often `Refund` where its tool is `refund`. Its validators would then never run."""
        context = super().context_for(prompt)
        models = [tool for tool in self.tools.guarded(self.settings.mode) if isinstance(tool, ModelTool)]
        if context is None or not models:
            return context

        named = {tool.name: context.terms_of(tool) for tool in context.offered.by_name.values()}
        if prompt.answer_form:
            named[prompt.answer_form.name] = context.terms_of_answer(prompt.answer_form)
        for tool in models:
            # Anthropic names an answer by its schema's title, and MCP clients put their server before a name.
            spellings = {fold_tool_name(tool.name), fold_tool_name(tool.model.model_config.get("title") or tool.name)}
            for name, terms in () if tool.name in named else named.items():
                conditions = terms.registered.conditions if terms.registered else []
                has_a_model = any(isinstance(condition.test, Validators) for condition in conditions)
                if fold_tool_name(name.rpartition("__")[2]) in spellings and not has_a_model:
                    fix = f'give wrap {{"name": "{name}", "parameters": {tool.model.__name__}}}'
                    if name == tool.model.model_config.get("title"):
                        fix = "take the model's title away"
                    message = f"client: the request has {name!r}, and the model is named {tool.name!r}; {fix}"
                    raise ProxyError(400, "invalid_request", message, final=True)
        return context
