"""What applies to the calls of one request: its offers, the registered tools and the app's settings."""

from collections.abc import Mapping
from functools import cached_property

from proxy.config.app_settings import AppSettings
from proxy.dialects.base import NewScanner, Request
from proxy.dialects.offers import OfferedTool, OfferedTools
from proxy.repair.contract import ToolSpec
from proxy.repair.feedback import Feedback
from proxy.repair.leaks.scanner import Scanner
from proxy.repair.names import qualified
from tool_registry.apps import Registration
from tool_registry.tool import Mode


class Rulebook:
    def __init__(
        self, request: Request, offers: OfferedTools, tools: Mapping[str, Registration], settings: AppSettings
    ) -> None:
        self.request = request
        self.offers = offers
        self.settings = settings
        self._tools = tools
        self.tool_choice = request.tool_choice
        self.recovers = settings.recover_calls != "off" and self.tool_choice != "none"

    @property
    def mode(self) -> Mode:
        """The strictest mode among the app's and those of the offered tools."""
        if self.settings.mode == "enforce" or not self._tools:
            return self.settings.mode
        modes = {self.settings.mode, *map(self.mode_of, self.offers.by_name.values())}
        return "enforce" if "enforce" in modes else "shadow" if "shadow" in modes else "off"

    @property
    def enforces_all(self) -> bool:
        return all(self.mode_of(offer) == "enforce" for offer in self.offers.by_name.values())

    @cached_property
    def chosen_tools(self) -> list[str]:
        return self.request.chosen_tools

    @property
    def recovers_bare(self) -> bool:
        return self.settings.recover_calls == "all" and not self.request.wants_json

    @property
    def new_scanner(self) -> NewScanner:
        return (lambda: Scanner(self.offers.names, bare=self.recovers_bare)) if self.recovers else None

    @property
    def feedback(self) -> Feedback:
        return Feedback(self.settings.language, self.settings.feedback_template)

    def registration(self, offer: OfferedTool) -> Registration | None:
        return self._tools.get(qualified(offer.namespace, offer.name)) or self._tools.get(offer.name)

    def mode_of(self, offer: OfferedTool | None) -> Mode:
        registration = self.registration(offer) if offer else None
        return (registration and registration.tool.policy.mode) or self.settings.mode

    def spec(self, offer: OfferedTool) -> ToolSpec:
        registration = self.registration(offer)
        strict = (offer.namespace, offer.name) in self.request.strict_tools
        tool = registration.tool if registration else None
        return ToolSpec(offer.name, offer.schema or b"null", tool, self.settings.unknown_keys, strict)
