"""What applies to one request: the tools that it offers, the registered tools and the app's settings."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

from propcache import cached_property

from proxy.config.app_settings import AppSettings
from proxy.dialects.base import NewScanner, Request
from proxy.dialects.offers import OfferedTool, OfferedTools
from proxy.repair.contract import ToolSpec
from proxy.repair.feedback import Feedback
from proxy.repair.history import History
from proxy.repair.leaks.scanner import Scanner
from proxy.repair.names import qualified
from proxy.repair.openings import OpeningGate, always, if_object, unless_plain_json
from proxy.session.stored_history import StoredHistory
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.tool import MODES_STRICTEST_FIRST, Mode, OnExhausted, Tool

# For a request that lists no tools. A call in its reply is our business only if its tool is registered.
_NO_TOOLS = OfferedTools([], open_ended=True)


@dataclass(frozen=True)
class RequestContext:
    request: Request
    offered: OfferedTools
    registered: Catalog
    settings: AppSettings
    stored: StoredHistory = field(default_factory=StoredHistory, kw_only=True)

    @classmethod
    def of(cls, request: Request, registered: Catalog, settings: AppSettings) -> Self | None:
        """None if the reply will have nothing to check."""
        context = cls(request, request.offers or _NO_TOOLS, registered, settings)
        # A model may call a tool that the request does not list.
        may_need_a_check = context.offers_tools or context.answer_form or context.guarded_tools
        return context if may_need_a_check and context.mode != "off" else None

    @property
    def mode(self) -> Mode:
        """The strictest mode among the app's and those of the offered tools and the answer.

        No tool can overrule an app that is `off`, which is the kill switch.
        """
        if self.settings.mode != "shadow" or not self.registered:
            return self.settings.mode
        if self.guarded_tools:
            return "enforce"
        modes = [self.settings.mode, *map(self.mode_of, [*self.offered.by_name.values(), self.answer_form])]
        return min(modes, key=MODES_STRICTEST_FIRST.index)

    @property
    def guarded_tools(self) -> list[Tool]:
        return self.registered.guarded(self.settings.mode)

    @cached_property
    def guards_the_answer(self) -> bool:
        form = self.request.answer_form if self.guarded_tools else None
        return form is not None and any(tool.name == form.name for tool in self.guarded_tools)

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
    def expects_typed_output(self) -> bool:
        """Such an app would fail to parse an apology."""
        return self.forces_a_call or self.request.wants_json

    @property
    def forces_a_call(self) -> bool:
        return self.request.tool_choice == "forced"

    @property
    def recovers_leaks(self) -> bool:
        return self.offers_tools and self.settings.recover_calls != "off" and self.request.tool_choice != "none"

    @property
    def recovers_bare_calls(self) -> bool:
        return self.settings.recover_calls == "all" and not self.request.wants_json

    @property
    def offers_tools(self) -> bool:
        return self.offered is not _NO_TOOLS

    @cached_property
    def answer_form(self) -> OfferedTool | None:
        """None if there is no answer to check."""
        is_off = self.settings.structured_output == "off" and not self.guards_the_answer
        form = None if is_off else self.request.answer_form
        return None if form is None or self.mode_of(form) == "off" else form

    @cached_property
    def forced_tool(self) -> OfferedTool | None:
        """The one tool that the reply must call, if a text may be taken for its arguments."""
        if not self.forces_a_call or self.settings.recover_calls != "all":
            return None
        permitted = [tool for tool in self.offered.by_name.values() if self.request.permits(tool)]
        return permitted[0] if len(permitted) == 1 and permitted[0].schema is not None else None

    @property
    def new_scanner(self) -> NewScanner:
        if self.answer_form and self.mode_of(self.answer_form) == "enforce":
            is_registered = self.registration_of(self.answer_form) is not None
            holds = always if is_registered or self.settings.structured_output == "hold" else unless_plain_json
            return partial(OpeningGate, holds, is_sealed=self.guards_the_answer)
        if not self.recovers_leaks:
            return None
        scanner = partial(Scanner, self.offered.names, bare=self.recovers_bare_calls)
        if self.forced_tool:
            return lambda: OpeningGate(if_object, scanner())
        return scanner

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
        if tool.is_answer:
            return self.registered.tools.get(tool.name)
        return self.registered.find(qualified(tool.namespace, tool.name), tool.name, app_mode=self.settings.mode)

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
