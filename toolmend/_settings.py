"""The settings that the Python API takes. They are the server's, under the same names."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict

from proxy.config.app_settings import AppSettings, read_app_settings, with_profile
from proxy.core.model.settings import Language
from tool_registry.errors import InvalidDocument
from tool_registry.policy import Mode, OnExhausted, UnknownKeys


class CheckerSettings(TypedDict, total=False):
    language: Language
    feedback_template: str
    unknown_keys: UnknownKeys


class WrapSettings(CheckerSettings, total=False):
    max_retries: int
    on_exhausted: OnExhausted
    exhausted_message: str
    retry_model: str
    mode: Mode
    profile: Literal["auto", "agent", "app"]
    stopped_short: Literal["auto", "ask", "pass"]
    recover_calls: Literal["all", "markup", "off"]
    structured_output: Literal["auto", "hold", "off"]
    unknown_tools: Literal["reprompt", "pass"]
    usage: Literal["single", "summed", "kept"]
    inject_rules: bool
    strict: bool
    heal_requests: bool


def read_settings(given: Mapping[str, Any], known: frozenset[str]) -> AppSettings:
    if unknown := sorted(given.keys() - known):
        raise TypeError(f"unknown setting {unknown[0]!r}; the settings are {', '.join(sorted(known))}")
    try:
        # There is no journal here, and the log holds no arguments.
        return with_profile(AppSettings(**read_app_settings(dict(given)), journal="off"))
    except InvalidDocument as error:
        raise ValueError(str(error)) from None
