"""How each coding agent is pointed at toolmend: by flags and variables, which add to the user's own config files."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath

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
class Pointer:
    flags: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Agent:
    """`point` takes the base URL and the model. `rivals` are flags that would cancel ours from further right."""

    name: str
    provider: Provider
    point: Callable[[str, str | None], Pointer]
    needs_model: bool = False
    rivals: tuple[str, ...] = ()

    def with_flags(self, command: list[str], flags: list[str]) -> list[str]:
        options = command[: command.index("--")] if "--" in command else command
        places = [place for place, word in enumerate(options) if word.startswith(self.rivals)]
        place = max([1, *places])
        return [*command[:place], *flags, *command[place:]]


def _codex(url: str, model: str | None) -> Pointer:
    settings = {
        "model": model,
        "model_provider": "toolmend",
        "model_providers.toolmend.name": "toolmend",
        "model_providers.toolmend.base_url": url,
        "model_providers.toolmend.env_key": OPENAI.keys[0],
        "model_providers.toolmend.wire_api": "responses",
    }
    # A JSON string is also a TOML string.
    pairs = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items() if value]
    return Pointer([word for pair in pairs for word in ("-c", pair)])


def _claude_code(url: str, model: str | None) -> Pointer:
    variables = {ANTHROPIC.variable: url}
    if model:
        # Subagents and background jobs ask for a model by its size.
        variables |= {f"ANTHROPIC_DEFAULT_{size}_MODEL": model for size in ("HAIKU", "SONNET", "OPUS")}
        variables["ANTHROPIC_MODEL"] = model
    # The `env` of the user's settings file beats the environment, and this flag beats that file.
    return Pointer(["--settings", json.dumps({"env": variables})], variables)


def _opencode(url: str, model: str | None) -> Pointer:
    options = {"baseURL": url, "apiKey": f"{{env:{OPENAI.keys[0]}}}"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model: {}}}
    config = {"model": f"toolmend/{model}", "provider": {"toolmend": provider}}
    return Pointer(variables={"OPENCODE_CONFIG_CONTENT": json.dumps(config)})


def _qwen_code(url: str, model: str | None) -> Pointer:
    # The model in the user's settings file beats OPENAI_MODEL.
    chosen = ["--model", model] if model else []
    return Pointer(["--auth-type", "openai", *chosen], {OPENAI.variable: url})


def _any_command(url: str, model: str | None) -> Pointer:
    chosen = {"OPENAI_MODEL": model, "ANTHROPIC_MODEL": model} if model else {}
    return Pointer(variables={OPENAI.variable: url, **chosen})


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
