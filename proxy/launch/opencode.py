"""opencode's configuration for a run. opencode lays this variable over the user's files, which are only read."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from proxy.config.documents import read_document, read_file
from proxy.dialects.envelope import Json, object_at
from tool_registry.errors import InvalidDocument

VARIABLE = "OPENCODE_CONFIG_CONTENT"
DEFAULT_CONTEXT = 128_000
_MAX_OUTPUT = 32_000
# Each of these may name a model of its own, which beats the top-level one.
_WITH_MODELS = ("agent", "mode", "command")


def config_for(options: Json, model: str, context: int | None, environment: Mapping[str, str]) -> Json:
    """The user's own variable, with every model replaced by ours. Raises InvalidDocument if that can't be read."""
    own = _own_variable(environment)
    folders = _folders(environment)
    configs = [*_configs_in(config_files(environment)), own]
    ours = f"toolmend/{model}"

    provider = {"npm": "@ai-sdk/openai-compatible", "options": options}
    provider["models"] = {model: {"limit": _limit(model, context, configs)}}
    # With no other provider enabled, a model that we missed fails, and does not go past the proxy.
    config = own | {"model": ours, "small_model": ours, "enabled_providers": ["toolmend"]}
    config["provider"] = object_at(own, "provider") | {"toolmend": provider}

    for kind in _WITH_MODELS:
        entries = [pair for found in configs for pair in object_at(found, kind).items()] + _in_markdown(kind, folders)
        for name, entry in entries:
            if isinstance(entry, dict) and "model" in entry:
                # A command is valid only with its template, even in a variable that is merged.
                template = {"template": entry["template"]} if "template" in entry else {}
                section = object_at(config, kind)
                config[kind] = section | {name: object_at(section, name) | template | {"model": ours}}
    return config


def _own_variable(environment: Mapping[str, str]) -> Json:
    try:
        own = read_document((environment.get(VARIABLE, "").strip() or "{}").encode(), json_only=True)
    except InvalidDocument as error:
        raise error.inside(VARIABLE) from error
    if not isinstance(own, dict):
        raise InvalidDocument([(VARIABLE, "expected a JSON object")])
    return own


def _folders(environment: Mapping[str, str]) -> list[Path]:
    """Where opencode looks, the weakest first."""
    home = Path(environment.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    project = [folder / name for folder in (*reversed(Path.cwd().parents), Path.cwd()) for name in ("", ".opencode")]
    named = environment.get("OPENCODE_CONFIG_DIR")
    return [home / "opencode", *project, *([Path(named)] if named else [])]


def config_files(environment: Mapping[str, str]) -> list[Path]:
    folders = _folders(environment)
    paths = [folders[0] / "config.json", Path(environment.get("OPENCODE_CONFIG", ""))]
    return paths + [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]


def _configs_in(paths: list[Path]) -> list[Any]:
    configs = []
    for path in paths:
        # Of a file that is wrong, opencode will tell the user.
        with suppress(InvalidDocument):
            configs.append(read_file(path))
    return configs


def _in_markdown(kind: str, folders: list[Path]) -> list[tuple[str, Any]]:
    """Each file's name and front matter. A command's text is its template."""
    entries = []
    for root in (folder / name for folder in folders if "opencode" in folder.name for name in (kind, f"{kind}s")):
        for path in sorted(root.rglob("*.md")):
            with suppress(OSError, ValueError, TypeError, InvalidDocument):
                _, front, text = path.read_bytes().split(b"---", 2)
                template = {"template": text.decode().strip()} if kind == "command" else {}
                entries.append((path.relative_to(root).with_suffix("").as_posix(), read_document(front) | template))
    return entries


def _limit(model: str, context: int | None, configs: list[Any]) -> Json:
    """With no limit, opencode never compacts before the server refuses. The user's own for this model is the best."""
    providers = [provider for config in configs for provider in object_at(config, "provider").values()]
    stated = [object_at(object_at(object_at(provider, "models"), model), "limit") for provider in providers]
    if context is None and (own := [limit for limit in stated if limit.get("context")]):
        return own[-1]
    context = context or DEFAULT_CONTEXT
    return {"context": context, "output": min(context // 4, _MAX_OUTPUT)}
