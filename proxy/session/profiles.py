"""Tells a coding agent from an app, and gives an agent its own defaults."""

from proxy.config.app_settings import AppSettings

# How each agent's User-Agent begins.
KNOWN_AGENTS = (
    b"codex_",  # Codex: codex_exec, codex_cli_rs, codex_vscode
    b"codex-tui/",
    b"Codex ",  # its desktop app
    b"claude-cli/",  # Claude Code
    b"opencode/",
    b"QwenCode/",
)
_AGENT_DEFAULTS = {"unknown_tools": "pass", "usage": "kept"}


def is_known_agent(user_agent: bytes) -> bool:
    return user_agent.startswith(KNOWN_AGENTS)


def with_profile(settings: AppSettings, *, from_known_agent: bool) -> AppSettings:
    """The settings with `auto` resolved. A setting that was given beats the profile."""
    is_agent = settings.profile == "agent" or (settings.profile == "auto" and from_known_agent)
    if not is_agent:
        return settings
    defaults = {name: value for name, value in _AGENT_DEFAULTS.items() if name not in settings.model_fields_set}
    return settings.model_copy(update=defaults | {"profile": "agent"})
