"""Checks one call at a time, for a program that runs its own loop."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Unpack

from pydantic import BaseModel

from proxy.core import checker
from proxy.core.model.history import History
from proxy.dialects.conversations import read_conversation
from proxy.errors import ProxyError
from toolmend._guards import Approval, Errand, Guards
from toolmend._results import Result, result_of
from toolmend._settings import CheckerSettings, read_settings
from toolmend._tools import ToolSource, catalog_of


class Checker:
    """It keeps nothing of a call, so threads may share one."""

    def __init__(
        self,
        tools: Iterable[ToolSource],
        *,
        approve: Callable[[Approval], bool | None] | None = None,
        database: str | None = None,
        signing_secret: str | None = None,
        **settings: Unpack[CheckerSettings],
    ) -> None:
        own = read_settings(settings, CheckerSettings.__optional_keys__)
        self._checker = checker.Checker(catalog_of(tools, own.unknown_keys), own)
        self._guards = Guards(self._checker.tools, approve, database, signing_secret)

    def check(
        self,
        name: str,
        arguments: str | Mapping[str, Any],
        *,
        messages: Iterable[Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
        caller: Mapping[str, Any] | None = None,
    ) -> Result:
        """`messages` are the conversation before this call, and `parameters` the schema that the model was given.

        A call that may run is counted towards its limits, so check each one once.
        """
        if not isinstance(name, str) or not isinstance(arguments, str | Mapping):
            raise TypeError("expected the tool's name, and its arguments as text or as a dict")
        text = arguments if isinstance(arguments, str) else json.dumps(dict(arguments), ensure_ascii=False)
        schema = json.dumps(None if parameters is None else dict(parameters)).encode()
        if isinstance(messages, str | Mapping):
            raise TypeError("messages: expected a list")
        who = None if caller is None else json.loads(json.dumps(dict(caller), allow_nan=False))
        history = partial(_history_of, messages or ())
        try:
            trial = self._checker.try_call(name, text, history, schema, caller=who, outside=Errand(self._guards))
        except ProxyError as error:
            # A fault in the user's own validator.
            raise error.__cause__ or error from None
        # `on_exhausted` is about the end of a loop, and here the loop is the caller's.
        delivered = trial.delivered.arguments if trial.delivered and trial.ending in ("delivered", "observed") else None
        language = self._checker.settings.language
        return result_of([trial.item], trial.item.verdict.outcome, delivered, trial.feedback, language)


def _history_of(messages: Iterable[Any]) -> History:
    return read_conversation(_as_plain_data(list(messages)))[1]


def _as_plain_data(value: Any) -> Any:
    """An SDK's objects become dicts. An image, which may be an open file, is left alone."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return {key: _as_plain_data(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_plain_data, value))
    return value
