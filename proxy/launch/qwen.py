"""Qwen Code's settings for a run."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from proxy.config.documents import read_file
from proxy.dialects.envelope import object_at
from tool_registry.errors import InvalidDocument

_DASHSCOPE = re.compile(r"(?:[\w-]+\.)*dashscope(?:-\w+)?\.aliyuncs\.com")
_SYSTEM_SETTINGS = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
_SYSTEM_DEFAULTS = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"


def variables_for(url: str, upstream: str, folder: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """Raises InvalidDocument if the machine's own settings can't be read."""
    # The `baseUrl` of a model under `modelProviders` beats every flag and variable. Only the system's file beats that.
    system = Path(environment.get(_SYSTEM_SETTINGS) or "/etc/qwen-code/settings.json")
    settings = read_file(system) if system.exists() else {}
    if not isinstance(settings, dict):
        raise InvalidDocument([(str(system), "expected a JSON object")])
    settings["modelProviders"] = object_at(settings, "modelProviders") | {"openai": []}
    copy = folder / "qwen-settings.json"
    copy.write_text(json.dumps(settings))
    defaults = environment.get(_SYSTEM_DEFAULTS) or str(system.with_name("system-defaults.json"))
    variables = {_SYSTEM_SETTINGS: str(copy), _SYSTEM_DEFAULTS: defaults}

    # It knows DashScope by its host, and sends that server's headers and cache marks to no other unless told so.
    if _DASHSCOPE.fullmatch(urlsplit(upstream).hostname or ""):
        variables["DASHSCOPE_PROXY_BASE_URL"] = url
    return variables
