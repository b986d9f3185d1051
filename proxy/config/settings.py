"""The server's settings. The flags of `serve`, the variables and the config file all come from this model."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from proxy.config.app_settings import AppSettings
from proxy.config.removed import REMOVED_SWITCHES
from proxy.core.model.settings import Amount, Whole
from proxy.signing import checked_secret


class Settings(AppSettings):
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: Whole = Field(8787, ge=1, le=65535, description="The port to listen on.")
    workers: Whole = Field(1, ge=1, le=256, description="Worker processes.")
    database: str = Field("sqlite:///toolmend.db", repr=False, description="SQLite's file, or a postgresql:// address.")
    admin_token: str | None = Field(None, min_length=1, repr=False, description="The bearer token of the admin API.")
    signing_secret: Annotated[str, AfterValidator(checked_secret)] | None = Field(
        None, repr=False, description="Signs checks and webhooks. By default each app gets one of its own."
    )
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
        """Only the settings that somebody gave count as set, since those beat a profile's defaults."""
        given = self.model_dump(include=self.model_fields_set) | dict(own)
        # During an upgrade, a newer replica may store settings that this one does not know.
        return AppSettings.model_validate({name: given[name] for name in AppSettings.model_fields if name in given})


class _Variables(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix="TOOLMEND_", env_ignore_empty=True, extra="ignore")


def variables() -> dict[str, Any]:
    """The `TOOLMEND_*` variables that are set, unchecked."""
    from pydantic_settings import EnvSettingsSource

    found = EnvSettingsSource(_Variables)()
    found |= {name: True for name in REMOVED_SWITCHES if os.environ.get(f"TOOLMEND_{name.upper()}")}
    # Kubernetes sets this for a Service named toolmend.
    if str(found.get("port")).startswith("tcp://"):
        del found["port"]
    if "tools" in found:
        found["tools"] = [path for path in re.split(f"[,{os.pathsep}]", found["tools"]) if path]
    return found
