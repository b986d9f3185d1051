"""The settings that each app can have for itself."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from proxy.config.removed import refuse_removed
from proxy.repair.wording import Language
from tool_registry.errors import InvalidDocument
from tool_registry.tool import MAX_RETRIES, Mode, OnExhausted, UnknownKeys

APP_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_boolean)]
Amount = Annotated[float, BeforeValidator(_not_a_boolean)]


class AppSettings(BaseModel):
    """The settings that an app can have for itself."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    upstream: str = Field("https://api.openai.com/v1", description="What the app's base_url was.")
    upstream_timeout: Amount = Field(600, gt=0, description="Seconds of silence before an attempt fails.")
    max_retries: Whole = Field(2, ge=0, le=MAX_RETRIES, description="Re-prompts per request.")
    on_exhausted: OnExhausted = Field("auto", description="What the app gets at the cap.")
    language: Language = Field("en", description="The language of re-prompts and of the message at the cap.")
    feedback_template: str | None = Field(None, description="Your own re-prompt; {errors} marks the list of faults.")
    exhausted_message: str | None = Field(None, min_length=1, description="Your own message at the cap.")
    retry_model: str | None = Field(None, min_length=1, description="A stronger model for the last retry.")
    mode: Mode = Field("enforce", description="shadow only records; off only forwards.")
    profile: Literal["auto", "agent", "app"] = Field("auto", description="agent leaves faults to a coding agent.")
    recover_calls: Literal["all", "markup", "off"] = Field("all", description="Which calls to recover from text.")
    structured_output: Literal["auto", "hold", "off"] = Field(
        "auto", description="JSON answers: hold also mends those that stream as JSON."
    )
    unknown_keys: UnknownKeys | None = Field(None, description="Undeclared keys. By default the schema decides.")
    unknown_tools: Literal["reprompt", "pass"] = Field("reprompt", description="Calls to tools that were not offered.")
    usage: Literal["single", "summed", "kept"] = Field("single", description="Which attempts the reply's usage counts.")
    inject_rules: bool = Field(False, description="Add calling rules to the system prompt.")
    strict: bool = Field(False, description="Send tools in the provider's strict form where a schema allows it.")
    heal_requests: bool = Field(True, description="Heal a refused history or schema, and send the request once more.")
    journal: Literal["off", "summary", "values"] = Field("summary", description="values also keeps and logs arguments.")

    @field_validator("upstream")
    @classmethod
    def _http_url(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            is_web_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:  # its message quotes a part of the URL, which may be a secret
            is_web_address = False
        if not is_web_address or re.search(r"[\s#]", url):
            raise ValueError("expected a URL such as https://api.openai.com/v1")
        if parts.username or parts.password:
            raise ValueError(
                "must not hold credentials; each caller's own key goes upstream, or the app's upstream_key"
            )
        return url

    @field_validator("feedback_template")
    @classmethod
    def _marks_the_faults(cls, template: str | None) -> str | None:
        if template is not None and "{errors}" not in template:
            raise ValueError("must contain {errors}, where the list of faults goes")
        return template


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
