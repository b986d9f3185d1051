"""Nests `proxy` and `tool_registry` inside the wheel's `toolmend`, since a project may have modules of those names."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_NESTED = ("proxy", "tool_registry")
_IMPORT = re.compile(rf"^(\s*from )({'|'.join(_NESTED)})\b", re.M)


class NestingHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = Path(tempfile.mkdtemp())
        if version == "editable":
            return
        package, not_copied = self._scratch / "toolmend", shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(self.root, "toolmend"), package, ignore=not_copied)
        for name in _NESTED:
            shutil.copytree(Path(self.root, name), package / f"_{name}", ignore=not_copied)
        for path in package.rglob("*.py"):
            path.write_text(_IMPORT.sub(r"\1toolmend._\2", path.read_text("utf-8")), "utf-8")
        build_data["force_include"][str(package)] = "toolmend"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch)
