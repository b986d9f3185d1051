"""What to start: the proxy's configuration, and the command with its environment."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from proxy.config.app_settings import read_app_settings
from proxy.config.loading import Configuration
from proxy.launch.agents import ANTHROPIC, ANY_COMMAND, Agent, Model, Provider, Target
from proxy.launch.own_servers import file_with_a_server
from tool_registry.apps import DEFAULT_APP, App
from tool_registry.errors import InvalidDocument

_ANTHROPIC_APP = "anthropic"


@dataclass(frozen=True)
class Plan:
    configuration: Configuration
    command: list[str]
    environment: dict[str, str]


def make_plan(
    agent: Agent,
    command: list[str],
    model: Model,
    given: Configuration,
    url: str,
    environment: Mapping[str, str],
    folder: Path,
) -> Plan:
    """`url` is where the proxy will listen, and `folder` lasts as long as the run."""
    is_given = "upstream" in given.settings.model_fields_set or environment.get(agent.provider.variable)
    if not is_given and (file := file_with_a_server(Path(command[0]).stem, environment)):
        reason = f"names a server, so nothing is sent to {agent.provider.url} unasked; give --upstream"
        raise InvalidDocument([(str(file), reason)])
    upstream = _upstream(agent.provider, given, environment)
    pointer = agent.point(Target(agent.provider.base_url(url), upstream, model, environment, folder))
    variables = pointer.variables | agent.provider.missing_key(upstream, environment) | _past_proxies(environment)
    declared = dict(given.declared)
    if agent is ANY_COMMAND:
        # It may speak either API, and one provider's key must not go to the other.
        second = _upstream(ANTHROPIC, given, environment)
        variables |= ANTHROPIC.missing_key(second, environment) | {ANTHROPIC.variable: url}
        if second != upstream:
            declared.setdefault(_ANTHROPIC_APP, _anthropic_app(declared[DEFAULT_APP], second))
            variables[ANTHROPIC.variable] = f"{url}/apps/{_ANTHROPIC_APP}"
    configuration = Configuration(given.settings.model_copy(update={"upstream": upstream}), declared)
    return Plan(configuration, agent.with_flags(command, pointer.flags), {**environment, **variables})


def _upstream(provider: Provider, configuration: Configuration, environment: Mapping[str, str]) -> str:
    settings = configuration.settings
    upstream = provider.upstream(settings.upstream if "upstream" in settings.model_fields_set else None, environment)
    try:
        read_app_settings({"upstream": upstream})
    except InvalidDocument as error:
        raise InvalidDocument((provider.variable, reason) for _, reason in error.problems) from error
    return upstream


def _anthropic_app(default: App, upstream: str) -> App:
    return replace(default, name=_ANTHROPIC_APP, settings={**default.settings, "upstream": upstream}, in_file=True)


def _past_proxies(environment: Mapping[str, str]) -> dict[str, str]:
    """An outgoing proxy can't reach this machine's loopback."""
    hosts = environment.get("no_proxy") or environment.get("NO_PROXY")
    if hosts == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{hosts},127.0.0.1" if hosts else "127.0.0.1")
