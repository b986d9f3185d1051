"""The way into the core, for the proxy, the command line, the dashboard and the Python API alike."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from propcache import cached_property

from proxy.core.check.arguments import is_plainly_valid
from proxy.core.check.replies import check_reply
from proxy.core.decide.claims import stands_as_judged
from proxy.core.decide.decide import conclude, decide
from proxy.core.decide.decisions import GONE_OUT, AskAgain, Clear, Deny, Ending, Final, GiveUp, Hold
from proxy.core.decide.outcomes import CallEnd, call_ends
from proxy.core.decide.retries import with_retry
from proxy.core.dry_run import DryRun
from proxy.core.feedback.messages import denial_of, fault_as_json, notice_of_hold
from proxy.core.feedback.reprompt import write_reprompt
from proxy.core.model.budget import QUICK_BYTES, QUICK_SECONDS
from proxy.core.model.checked import Checked, CheckedCall, CheckedTurn
from proxy.core.model.choice import Choice
from proxy.core.model.claims import Approvals, Claim, Clearance
from proxy.core.model.context import Context, Terms
from proxy.core.model.findings import MAX_CALLS, Verdict
from proxy.core.model.history import History
from proxy.core.model.prompt import AnswerForm, OfferedTool, OfferedTools, Prompt
from proxy.core.model.reply import Call, FinalChoice, Reply, Turn, new_id
from proxy.core.model.settings import CheckSettings, Language
from proxy.core.policy.checks import Answer, Question, note_answer, questions_about
from proxy.errors import ProxyError
from tool_registry.budget import Budget, OverBudget
from tool_registry.catalog import Catalog
from tool_registry.errors import InvalidDocument
from tool_registry.policy import Check, Limit
from tool_registry.values import pointer


class Trial(NamedTuple):
    """What becomes of one call with no model. `ending` is None if the model would be asked again."""

    item: Checked
    ending: Ending | None
    delivered: Call | None = None
    """What the app gets: this call, or a fallback. For an answer, its `arguments` are the text."""
    feedback: str | None = None
    """What there is to say of a call that is rejected or held."""
    is_error: bool = False
    """Whether the app gets an error in place of a reply."""

    def as_json(self, language: Language = "en") -> dict[str, Any]:
        """As `POST /admin/check`, `toolmend check` and `toolmend test` give it."""
        verdict, delivered = self.item.verdict, self.delivered
        result: dict[str, Any] = {
            "outcome": verdict.outcome,
            "arguments": delivered.arguments if delivered and self.ending in GONE_OUT else None,
            "repairs": [{"path": pointer(repair.path), "repair": repair.name} for repair in verdict.repairs[:200]],
            "violations": [fault_as_json(fault, language) for fault in verdict.faults],
            "mode": self.item.mode,
            "ending": self.ending,
            "delivered": delivered and {"name": delivered.name, "arguments": delivered.arguments},
            "feedback": None if self.ending else self.feedback,
        }
        if in_shadow := [found.rule.name for found in verdict.rules if found.rule.is_shadow and not found.held]:
            result["shadow_rules"] = in_shadow
        if verdict.outcome == "held":
            result["approval_rules"] = [found.rule.name for found in verdict.awaited]
        # No service was asked, and no ledger read.
        if assumed := [
            found.rule.name for found in verdict.rules if found.held and isinstance(found.rule.test, Limit | Check)
        ]:
            result["not_checked"] = assumed
        return result


class Outside(Protocol):
    """What a policy may need from beyond the core, for a caller that can wait for it."""

    def ask(self, question: Question, context: Context) -> Answer: ...

    def clear(self, claim: Claim, decided: Approvals) -> Clearance: ...

    def decisions_on(self, claim: Claim, clearance: Clearance) -> Approvals: ...


class Checker:
    """Registered tools under settings. It keeps nothing of a request, so any number may share it."""

    def __init__(self, tools: Catalog, settings: CheckSettings) -> None:
        self.tools = tools
        self.settings = settings
        self.is_guarded = bool(tools.guarded(settings.mode))
        """Whether any policy is enforced."""

    def context_for(self, prompt: Prompt) -> Context | None:
        """None if the reply will have nothing to check."""
        context = Context(prompt, self.tools, self.settings)
        # A model may call a tool that the prompt does not list.
        may_need_a_check = prompt.tools is not None or context.answer_form or self.is_guarded
        return context if may_need_a_check and context.mode != "off" else None

    def check(self, reply: Reply, context: Context, asked_about: CheckedTurn | None = None) -> list[CheckedTurn]:
        """One turn for each choice. Raises HistoryNeeded and ProxyError."""
        return check_reply(reply, context, asked_about)

    def pass_untouched(self, calls: list[Call], output_tokens: int, context: Context) -> list[CallEnd] | None:
        """What `check` and `decide` would come to, for a reply that ended properly in function calls alone.

        None unless it is plain at a glance that they would deliver all of them, as they are. Under an enforced
        policy it never is, since only the gate lets a call out.
        """
        prompt, offered = context.prompt, context.offered
        if self.is_guarded or not calls or (prompt.token_limit is not None and output_tokens >= prompt.token_limit):
            return None
        if len(calls) > 1:
            has_own_ids = len({call.id for call in calls}) == len(calls)
            if not (has_own_ids and prompt.allows_parallel_calls and len(calls) <= MAX_CALLS):
                return None

        ends = []
        with suppress(OverBudget, RecursionError), Budget(QUICK_SECONDS):
            for call in calls:
                tool = offered.by_name.get(("", call.name))
                if tool is None or tool.schema is None or not prompt.tool_choice.permits(tool, offered):
                    return None
                mode, spec, _ = terms = context.terms_of(tool)
                if mode != "enforce" or spec is None or len(spec.schema) > QUICK_BYTES:
                    return None
                if not is_plainly_valid(call.arguments, spec):
                    return None
                item = CheckedCall(
                    call.name, call.arguments, Verdict(call.arguments), terms, mode, tool, spec, call=call
                )
                ends.append(CallEnd([item], "delivered", "valid"))
            return ends
        return None

    def try_call(
        self,
        name: str,
        text: str,
        read_history: Callable[[], History] = History,
        schema: bytes = b"null",
        *,
        is_answer: bool = False,
        caller: dict[str, Any] | None = None,
        now: datetime | None = None,
        outside: Outside | None = None,
    ) -> Trial:
        """As if the prompt offered all the tools, and this one with `schema`; or asked for this answer."""
        if is_answer:
            # With no schema, any JSON would pass as an answer, and a misspelt name with it.
            if name not in self.tools.tools and schema == b"null":
                raise InvalidDocument([("name", f"no tool is called {name!r}; register it, or give its schema")])
            prompt = Prompt(None, read_history, answer_form=AnswerForm(name, schema), wants_json=True)
        else:
            offered = self._offered
            key, _ = offered.names.resolve(name)
            # So is a name that only a pattern matches, or that comes with its schema.
            if schema != b"null" or (not key and self.tools.find(name)):
                offered = offered.extended([OfferedTool(key[1] if key else name, schema)])
            prompt = Prompt(offered, read_history)
        return self.try_in(prompt, Call(name, text, new_id()), caller=caller, now=now, outside=outside)

    def try_in(
        self,
        prompt: Prompt,
        call: Call,
        *,
        reply: Sequence[Call] = (),
        retries: Sequence[Call] = (),
        caller: dict[str, Any] | None = None,
        now: datetime | None = None,
        outside: Outside | None = None,
    ) -> Trial:
        """`reply` has the call among others. `retries` are what the model sent each time that it was asked again.

        Where the prompt asks for an answer, a call's arguments are that.
        """
        context = self.context_for(prompt)
        as_sent = Checked(call.name, call.arguments, Verdict(call.arguments, checked=False), Terms("off"), "off")
        if context is None:
            return Trial(as_sent, "observed", call)
        context.caller, context.now = caller, now
        first, *later = (
            Turn(calls[0].arguments) if prompt.answer_form else Turn("", calls, "calls")
            for calls in (list(reply or [call]), *([retry] for retry in retries))
        )
        choice, decision = self.try_turn(first, context, outside or DryRun(), later)
        items = choice.first.items or choice.first.observed
        position = reply.index(call) if len(reply) == len(items) > 1 else 0
        if not items or (item := items[position]).mode == "off":
            return Trial(as_sent, "observed", call)

        if isinstance(decision, AskAgain):
            told = decision.reprompt.told
            return Trial(item, None, None, next((one for one in told if one.item is item), told[0]).text)
        end, final = call_ends(choice, decision)[position], decision.reply
        delivered = feedback = None
        if isinstance(final, FinalChoice) and final.calls:
            delivered = final.calls[min(position, len(final.calls) - 1)]
        elif isinstance(final, FinalChoice) and end.ending in GONE_OUT:
            delivered = replace(call, arguments=final.text + final.sequel)
        if isinstance(decision, Deny):
            feedback = denial_of(choice.current.items, self.settings.language)
        elif isinstance(decision, Hold):
            feedback = notice_of_hold(choice.current.items, self.settings.language)
        elif isinstance(decision, GiveUp):
            feedback = write_reprompt(choice, context).told[0].text
        return Trial(item, end.ending, delivered, feedback, isinstance(final, ProxyError))

    def try_turn(
        self, turn: Turn, context: Context, outside: Outside, retries: Sequence[Turn] = ()
    ) -> tuple[Choice, AskAgain | Final]:
        """The steps of a session, with no model to ask again: only with the `retries` that are given."""

        def checked(turn: Turn, asked_about: CheckedTurn | None = None) -> CheckedTurn:
            turns = self.check(Reply([turn]), context, asked_about)
            for question in questions_about(turns):
                note_answer(question, outside.ask(question, context))
            return turns[0]

        choice = Choice.of(checked(turn))
        decision = decide(choice, context)
        for number, retry in enumerate(retries, 1):
            if isinstance(decision, AskAgain):
                choice = with_retry(choice, checked(retry, choice.latest), context)
                decision = decide(choice, context, number)
        if isinstance(decision, Clear):
            return choice, conclude(choice, context, decision, _clearance_for(decision, context, outside))
        return choice, decision

    @cached_property
    def _offered(self) -> OfferedTools:
        fallbacks = [entry.tool.policy.fallback for entry in self.tools.tools.values()]
        names = [*self.tools.tools, *(fallback.name for fallback in fallbacks if fallback)]
        return OfferedTools(OfferedTool(name, b"null") for name in names)


def _clearance_for(asked: Clear, context: Context, outside: Outside) -> Clearance:
    """As a session gets it: after a wait for a person, nothing is taken unless the verdict still stands."""
    decided: Approvals = {}
    while True:
        clearance = outside.clear(asked.claim, decided)
        if not (clearance.may_yet_be_granted and (latest := outside.decisions_on(asked.claim, clearance))):
            return clearance
        if not stands_as_judged(asked.if_granted.delivered, context):
            return clearance.with_refusals_among(latest)
        decided = {**decided, **latest}
