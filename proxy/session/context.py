"""What applies to one request: the tools that it offers, the registered tools and the app's settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from proxy.config.app_settings import AppSettings
from proxy.dialects.base import NewScanner, Request
from proxy.dialects.offers import OfferedTool, OfferedTools
from proxy.repair.contract import ToolSpec
from proxy.repair.feedback import Feedback
from proxy.repair.history import History
from proxy.repair.leaks.scanner import Scanner
from proxy.repair.names import qualified
from tool_registry.apps import Registration
from tool_registry.tool import Mode, OnExhausted

_STRICTEST_FIRST: tuple[Mode, ...] = ("enforce", "shadow", "off")


@dataclass(frozen=True)
class RequestContext:
    request: Request
    offered: OfferedTools
    registered: Mapping[str, Registration]
    settings: AppSettings

    @property
    def mode(self) -> Mode:
        """The strictest mode among the app's and those of the offered tools."""
        if self.settings.mode == "enforce" or not self.registered:
            return self.settings.mode
        modes = [self.settings.mode, *map(self.mode_of, self.offered.by_name.values())]
        return min(modes, key=_STRICTEST_FIRST.index)

    @property
    def enforces_all(self) -> bool:
        return all(self.mode_of(tool) == "enforce" for tool in self.offered.by_name.values())

    @property
    def is_for_agent(self) -> bool:
        return self.settings.profile == "agent"

    @property
    def leaves_faults_to_agent(self) -> bool:
        """False if the operator has asked for re-prompts, or for another ending than the bad call."""
        settings = self.settings
        if not self.is_for_agent or ("max_retries" in settings.model_fields_set and settings.max_retries):
            return False
        return self.on_exhausted(None) == "passthrough"

    @property
    def forces_a_call(self) -> bool:
        return self.request.tool_choice == "forced"

    @property
    def recovers_leaks(self) -> bool:
        return self.settings.recover_calls != "off" and self.request.tool_choice != "none"

    @property
    def recovers_bare_calls(self) -> bool:
        return self.settings.recover_calls in ("all", "eager") and not self.request.wants_json

    @property
    def new_scanner(self) -> NewScanner:
        if not self.recovers_leaks:
            return None
        return lambda: Scanner(self.offered.names, bare=self.recovers_bare_calls)

    @property
    def feedback(self) -> Feedback:
        return Feedback(self.settings.language, self.settings.feedback_template)

    @cached_property
    def history(self) -> History:
        return self.request.read_history()

    def on_exhausted(self, spec: ToolSpec | None) -> OnExhausted:
        if spec and spec.tool:
            return spec.tool.policy.on_exhausted or self.settings.on_exhausted
        if self.is_for_agent and "on_exhausted" not in self.settings.model_fields_set:
            return "passthrough"
        return self.settings.on_exhausted

    def registration_of(self, tool: OfferedTool) -> Registration | None:
        return self.registered.get(qualified(tool.namespace, tool.name)) or self.registered.get(tool.name)

    def mode_of(self, tool: OfferedTool | None) -> Mode:
        registration = self.registration_of(tool) if tool else None
        if registration and registration.tool.policy.mode:
            return registration.tool.policy.mode
        return self.settings.mode

    def spec_of(self, tool: OfferedTool) -> ToolSpec:
        registration = self.registration_of(tool)
        registered = registration.tool if registration else None
        is_strict = (tool.namespace, tool.name) in self.request.strict_tools
        return ToolSpec(
            tool.name, tool.schema or b"null", registered, self.settings.unknown_keys, is_strict, self.is_for_agent
        )
