"""What applies to one prompt: its own tools and limits, the registered tools, and the settings."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from propcache import cached_property

from proxy.core.model.contract import ToolSpec
from proxy.core.model.history import History
from proxy.core.model.names import Aliases, qualified
from proxy.core.model.prompt import AnswerForm, OfferedTool, OfferedTools, Prompt
from proxy.core.model.settings import CheckSettings
from proxy.errors import ProxyError
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.policy import Mode, OnExhausted
from tool_registry.tool import Tool

# For a prompt that lists no tools. A call in its reply is our business only if its tool is registered.
_NO_TOOLS = OfferedTools([], open_ended=True)

Loosened = Literal["form", "arguments", "choice", "answer"]
"""What upstream was not given as the app wrote it: the tools' names or kinds, their schemas, or those demands."""


class Terms(NamedTuple):
    """How one tool's calls, or the answer, are checked. `version` is the registered tool's."""

    mode: Mode
    spec: ToolSpec | None = None
    version: int = 0

    @property
    def registered(self) -> Tool | None:
        return self.spec.tool if self.spec else None


class Context:
    def __init__(self, prompt: Prompt, registered: Catalog, settings: CheckSettings) -> None:
        self.prompt = prompt
        self.registered = registered
        self.settings = settings
        self.offered = prompt.tools or _NO_TOOLS
        self.loosened: frozenset[Loosened] = frozenset()
        self.is_for_agent = settings.profile == "agent"
        self.guarded_tools = registered.guarded(settings.mode)
        """Those with a policy that has to be shown to hold before a call goes out."""
        self.stored_history: History | ProxyError | None = None
        """Once a check has needed it: the conversation with the turns that the provider keeps, or why it is lacking."""

        self.caller: dict[str, Any] | None = None
        """Who is asking, by the word of the app's server."""
        self.has_unseen_text = False
        """Whether, in any attempt so far, the provider has given the model something of its own to read."""
        self.now: datetime | None = None
        """Only for a call that is tried as of another time."""

        self.answer_form = form = prompt.answer_form
        """None if there is no answer to check."""
        self.guards_the_answer = form is not None and any(tool.name == form.name for tool in self.guarded_tools)
        if form:
            is_left_alone = settings.structured_output == "off" or prompt.resumes_a_reply
            if (is_left_alone and not self.guards_the_answer) or self.terms_of_answer(form).mode == "off":
                self.answer_form = None

        self.mode = settings.mode
        """The strictest that applies. No tool can overrule an app that is `off`, which is the kill switch."""
        if settings.mode == "shadow" and registered:
            terms = list(map(self.terms_of, self.offered.by_name.values()))
            if self.answer_form:
                terms.append(self.terms_of_answer(self.answer_form))
            if self.guarded_tools or any(own.mode == "enforce" for own in terms):
                self.mode = "enforce"

    def went_up(self, loosened: frozenset[Loosened], aliases: Aliases | None) -> None:
        """Notes how the prompt that the model got differs from the app's."""
        self.loosened = loosened
        if tools := self.prompt.tools:
            self.offered = tools.shown_as(aliases) if aliases else tools

    def terms_of(self, tool: OfferedTool) -> Terms:
        found = None
        if self.registered:
            found = self.registered.find(qualified(tool.namespace, tool.name), tool.name, app_mode=self.settings.mode)
        is_strict = (tool.namespace, tool.name) in self.prompt.strict_tools
        return self._terms(tool.name, tool.schema or b"null", found, is_strict, self.is_for_agent)

    def terms_of_answer(self, form: AnswerForm) -> Terms:
        return self._terms(form.name, form.schema, self.registered.tools.get(form.name), False, False)

    def _terms(self, name: str, schema: bytes, found: Registration | None, is_strict: bool, for_agent: bool) -> Terms:
        settings = self.settings
        if found is None:
            return Terms(settings.mode, ToolSpec(name, schema, None, settings.unknown_keys, is_strict, for_agent))
        spec = ToolSpec(name, schema, found.tool, settings.unknown_keys, is_strict, for_agent)
        return Terms(found.tool.policy.mode or settings.mode, spec, found.version)

    @cached_property
    def history(self) -> History:
        return self.prompt.read_history()

    @property
    def offers_tools(self) -> bool:
        return self.prompt.tools is not None

    @property
    def forces_a_call(self) -> bool:
        return self.prompt.tool_choice.mode == "forced"

    @property
    def forbids_calls(self) -> bool:
        return self.prompt.tool_choice.mode == "none"

    @property
    def leaves_faults_to_agent(self) -> bool:
        """False if the operator has asked for re-prompts, or for another ending than the bad call."""
        settings = self.settings
        if not self.is_for_agent or ("max_retries" in settings.model_fields_set and settings.max_retries):
            return False
        return self.on_exhausted(None) == "passthrough"

    @property
    def leaves_choice_to_agent(self) -> bool:
        return self.leaves_faults_to_agent and "choice" not in self.loosened

    @property
    def asks_after_a_stop(self) -> bool:
        wanted = self.settings.stopped_short
        return wanted == "ask" or (wanted == "auto" and self.is_for_agent)

    def on_exhausted(self, spec: ToolSpec | None) -> OnExhausted:
        if spec and spec.tool:
            return spec.tool.policy.on_exhausted or self.settings.on_exhausted
        if self.is_for_agent and "on_exhausted" not in self.settings.model_fields_set:
            return "error" if "answer" in self.loosened else "passthrough"
        return self.settings.on_exhausted
