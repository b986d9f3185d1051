"""How each coding agent is pointed at toolmend: by flags and variables, which add to the user's own config files."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from proxy.launch import opencode, qwen

DUMMY_KEY = "toolmend-no-key"


@dataclass(frozen=True)
class Provider:
    """Where requests go unless the user says otherwise. Of `keys`, the first is the one that gets a dummy."""

    url: str
    variable: str
    keys: tuple[str, ...]
    clients_add_v1: bool = False

    def upstream(self, given: str | None, environment: Mapping[str, str]) -> str:
        url = given or environment.get(self.variable) or self.url
        path, mark, query = url.partition("?")
        if self.clients_add_v1:
            path = path.rstrip("/").removesuffix("/v1") + "/v1"
        return path + mark + query

    def base_url(self, proxy_url: str) -> str:
        return proxy_url if self.clients_add_v1 else f"{proxy_url}/v1"

    def missing_key(self, upstream: str, environment: Mapping[str, str]) -> dict[str, str]:
        """Clients won't start without a key, though a local server needs none."""
        # The provider itself takes no dummy, which would also displace a login that the agent has stored.
        if upstream.rstrip("/") == self.url or any(environment.get(name) for name in self.keys):
            return {}
        return {self.keys[0]: DUMMY_KEY}


OPENAI = Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",))
ANTHROPIC = Provider(
    "https://api.anthropic.com/v1",
    "ANTHROPIC_BASE_URL",
    # Claude Code asks the user about a new ANTHROPIC_API_KEY, and stores the answer. It takes a token as it is.
    ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"),
    clients_add_v1=True,
)


@dataclass(frozen=True)
class Model:
    name: str | None = None
    context: int | None = None
    """In tokens."""


@dataclass(frozen=True)
class Target:
    """`url` is the agent's base URL, and `upstream` the server behind it. `folder` lasts as long as the run."""

    url: str
    upstream: str
    model: Model
    environment: Mapping[str, str]
    folder: Path


@dataclass(frozen=True)
class Pointer:
    flags: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Agent:
    """`rivals` are flags that would cancel ours from further right."""

    name: str
    provider: Provider
    point: Callable[[Target], Pointer]
    needs_model: bool = False
    rivals: tuple[str, ...] = ()

    def with_flags(self, command: list[str], flags: list[str]) -> list[str]:
        options = command[: command.index("--")] if "--" in command else command
        places = [place for place, word in enumerate(options) if word.startswith(self.rivals)]
        place = max([1, *places])
        return [*command[:place], *flags, *command[place:]]


def _codex(target: Target) -> Pointer:
    settings = {
        "model": target.model.name,
        "model_provider": "toolmend",
        "model_providers.toolmend.name": "toolmend",
        "model_providers.toolmend.base_url": target.url,
        "model_providers.toolmend.env_key": OPENAI.keys[0],
        "model_providers.toolmend.wire_api": "responses",
    }
    # A JSON string is also a TOML string.
    pairs = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items() if value]
    return Pointer([word for pair in pairs for word in ("-c", pair)])


def _claude_code(target: Target) -> Pointer:
    variables = {ANTHROPIC.variable: target.url}
    if model := target.model.name:
        # Subagents and background jobs ask for a model by its size.
        variables |= {f"ANTHROPIC_DEFAULT_{size}_MODEL": model for size in ("HAIKU", "SONNET", "OPUS")}
        variables["ANTHROPIC_MODEL"] = model
    # The `env` of the user's settings file beats the environment, and this flag beats that file.
    return Pointer(["--settings", json.dumps({"env": variables})], variables)


def _opencode(target: Target) -> Pointer:
    options = {"baseURL": target.url, "apiKey": f"{{env:{OPENAI.keys[0]}}}"}
    config = opencode.config_for(options, target.model.name or "", target.model.context, target.environment)
    return Pointer(variables={opencode.VARIABLE: json.dumps(config)})


def _qwen_code(target: Target) -> Pointer:
    variables = qwen.variables_for(target.url, target.upstream, target.folder, target.environment)
    # The model in the user's settings file beats OPENAI_MODEL.
    chosen = ["--model", target.model.name] if target.model.name else []
    return Pointer(["--auth-type", "openai", *chosen], variables | {OPENAI.variable: target.url})


def _any_command(target: Target) -> Pointer:
    chosen = dict.fromkeys(("OPENAI_MODEL", "ANTHROPIC_MODEL"), target.model.name) if target.model.name else {}
    return Pointer(variables={OPENAI.variable: target.url, **chosen})


AGENTS = {
    # A subcommand's -c drops every -c before the subcommand.
    "codex": Agent("Codex", OPENAI, _codex, rivals=("-c", "--config")),
    "claude": Agent("Claude Code", ANTHROPIC, _claude_code),
    "opencode": Agent("opencode", replace(OPENAI, url="https://opencode.ai/zen/v1"), _opencode, needs_model=True),
    "qwen": Agent("Qwen Code", replace(OPENAI, url="https://dashscope.aliyuncs.com/compatible-mode/v1"), _qwen_code),
}
ANY_COMMAND = Agent("the command", OPENAI, _any_command)


def agent_of(program: str) -> Agent:
    return AGENTS.get(PurePath(program).stem, ANY_COMMAND)
