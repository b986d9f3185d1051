"""Finds an agent's config file that names a server. Its user does not expect their work to go to the agent's maker."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from proxy.launch import opencode

_NAMES_A_SERVER = re.compile(rb"^(?![ \t]*(?:#|//)).*base_?url", re.I | re.M)


def file_with_a_server(program: str, environment: Mapping[str, str]) -> Path | None:
    for path in _config_files(program, environment):
        with suppress(OSError):
            if _NAMES_A_SERVER.search(path.read_bytes()):
                return path
    return None


def _config_files(program: str, environment: Mapping[str, str]) -> list[Path]:
    def home(variable: str) -> Path:
        return Path(environment.get(variable) or Path.home() / f".{program}")

    project = Path(f".{program}")
    match program:
        case "codex":
            return [home("CODEX_HOME") / "config.toml", project / "config.toml"]
        case "claude":
            return [home("CLAUDE_CONFIG_DIR") / "settings.json", *project.glob("settings*.json")]
        case "qwen":
            return [folder / name for folder in (home("QWEN_HOME"), project) for name in ("settings.json", ".env")]
        case "opencode":
            return opencode.config_files(environment)
    return []
