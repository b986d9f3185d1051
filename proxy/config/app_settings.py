"""The settings that each app can have for itself."""

import re
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from proxy.config.removed import refuse_removed
from proxy.core.model.settings import Amount, CheckSettings
from tool_registry.errors import InvalidDocument
from tool_registry.policy import WebAddress, web_address

APP_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_AGENT_DEFAULTS = {"unknown_tools": "pass", "usage": "kept"}


class AppSettings(CheckSettings):
    """Beside those that decide about calls: where a request goes, in which form, and what is kept of it."""

    upstream: str = Field("https://api.openai.com/v1", description="What the app's base_url was.")
    upstream_timeout: Amount = Field(600, gt=0, description="Seconds of silence before an attempt fails.")
    retry_model: str | None = Field(None, min_length=1, description="A stronger model for the last retry.")
    usage: Literal["single", "summed", "kept"] = Field("single", description="Which attempts the reply's usage counts.")
    inject_rules: bool = Field(False, description="Add calling rules to the system prompt.")
    strict: bool = Field(False, description="Send tools in the provider's strict form where a schema allows it.")
    heal_requests: bool = Field(True, description="Rewrite a request that upstream refuses, and send it again.")
    journal: Literal["off", "summary", "values"] = Field("summary", description="values also keeps and logs arguments.")
    approval_wait: Amount = Field(30, ge=0, le=86400, description="Seconds that a reply waits for an approval.")
    approval_expiry: Amount = Field(
        86400, gt=0, le=365 * 86400, description="Seconds that a person has to decide, and that a decision holds."
    )
    approval_webhook: WebAddress | None = Field(None, description="A URL that is told when a call needs approval.")

    @field_validator("upstream")
    @classmethod
    def _http_url(cls, url: str) -> str:
        instead = "; each caller's own key goes upstream, or the app's upstream_key"
        return web_address(url, "https://api.openai.com/v1", instead)


def read_app_settings(source: Any) -> dict[str, Any]:
    """An app's own settings, checked."""
    if not isinstance(source, dict):
        raise InvalidDocument([("", "expected an object of settings")])
    refuse_removed(source)
    try:
        return AppSettings.model_validate(source).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise InvalidDocument.from_pydantic(error) from error


def check_app_name(name: str) -> None:
    if not APP_NAME.fullmatch(name):
        raise InvalidDocument([(name, "an app's name is up to 64 letters, digits, dots, hyphens and underscores")])


def with_profile(settings: AppSettings, *, from_known_agent: bool = False) -> AppSettings:
    """The settings with `auto` resolved. A setting that was given beats the profile."""
    is_agent = settings.profile == "agent" or (settings.profile == "auto" and from_known_agent)
    if not is_agent:
        return settings
    defaults = {name: value for name, value in _AGENT_DEFAULTS.items() if name not in settings.model_fields_set}
    return settings.model_copy(update=defaults | {"profile": "agent"})
