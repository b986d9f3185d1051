"""Every setting, once. The flags of `serve`, the variables and the config file all come from these models."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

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
    recover_calls: Literal["all", "markup", "off"] = Field("all", description="Which calls to recover from text.")
    unknown_keys: UnknownKeys | None = Field(None, description="Undeclared keys. By default the schema decides.")
    unknown_tools: Literal["reprompt", "pass"] = Field("reprompt", description="Calls to tools that were not offered.")
    usage: Literal["single", "summed"] = Field("single", description="summed counts every attempt's input in usage.")
    inject_rules: bool = Field(False, description="Add calling rules to the system prompt.")
    strict: bool = Field(False, description="Send tools in the provider's strict form where a schema allows it.")
    journal: Literal["off", "summary", "values"] = Field("summary", description="values also keeps and logs arguments.")

    @field_validator("upstream")
    @classmethod
    def _http_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"[\s#]", url):
            raise ValueError("expected a URL such as https://api.openai.com/v1")
        if parts.username or parts.password:
            raise ValueError("must not hold credentials; each caller's own key goes upstream")
        return url

    @field_validator("feedback_template")
    @classmethod
    def _marks_the_faults(cls, template: str | None) -> str | None:
        if template is not None and "{errors}" not in template:
            raise ValueError("must contain {errors}, where the list of faults goes")
        return template


class Settings(AppSettings):
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: Whole = Field(8787, ge=1, le=65535, description="The port to listen on.")
    workers: Whole = Field(1, ge=1, le=256, description="Worker processes.")
    database: str = Field("sqlite:///toolmend.db", repr=False, description="sqlite:///FILE or postgresql://…")
    admin_token: str | None = Field(None, min_length=1, repr=False, description="The bearer token of the admin API.")
    tools: Annotated[list[Path], NoDecode] = Field([], description="A tool file or folder. May be repeated.")
    config: Path | None = Field(None, description="A YAML file of settings, tools and apps.")
    journal_days: Amount = Field(7, gt=0, le=36500, description="How long the journal keeps a call.")
    drain_seconds: Amount = Field(30, ge=0, description="How long open requests may go on after SIGTERM.")
    log_format: Literal["text", "json"] = Field("text", description="The form of log lines.")

    @field_validator("database")
    @classmethod
    def _database_url(cls, address: str) -> str:
        from tool_registry.storage.database import parse_url

        parse_url(address)
        return address

    def of_app(self, own: Any) -> AppSettings:
        shared = {name: getattr(self, name) for name in AppSettings.model_fields}
        # During an upgrade, a newer replica may store settings that this one does not know.
        return AppSettings.model_validate(shared | {name: value for name, value in own.items() if name in shared})


def read_app_settings(source: Any) -> dict[str, Any]:
    """An app's own settings, checked."""
    if not isinstance(source, dict):
        raise InvalidDocument([("", "expected an object of settings")])
    try:
        return AppSettings.model_validate(source).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise InvalidDocument.from_pydantic(error) from error


def check_app_name(name: str) -> None:
    if not APP_NAME.fullmatch(name):
        raise InvalidDocument([(name, "an app's name is up to 64 letters, digits, dots, hyphens and underscores")])


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix="TOOLMEND_", env_ignore_empty=True, extra="ignore")


def variables() -> dict[str, Any]:
    """The `TOOLMEND_*` variables that are set, unchecked."""
    from pydantic_settings import EnvSettingsSource

    found = EnvSettingsSource(_Variables)()
    # Kubernetes sets this for a Service named toolmend.
    if str(found.get("port")).startswith("tcp://"):
        del found["port"]
    if "tools" in found:
        found["tools"] = [path for path in re.split(f"[,{os.pathsep}]", found["tools"]) if path]
    return found
