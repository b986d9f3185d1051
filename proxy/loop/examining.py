"""Takes a reply's turn to its calls, each with its verdict."""

from dataclasses import dataclass, replace

from proxy.dialects.neutral import Reply, Turn, UpstreamCallError, new_id
from proxy.dialects.offers import OfferedTool
from proxy.dialects.usage import output_tokens
from proxy.executor import CheckExecutor
from proxy.loop.rulebook import Rulebook
from proxy.repair.check import check_all
from proxy.repair.contract import ToolSpec
from proxy.repair.excerpts import excerpt
from proxy.repair.findings import CUT_OFF, MAX_CALLS, TOO_COSTLY, TOO_MANY, Call, Fault, Repair, Verdict
from proxy.repair.leaks.scanner import Leak, recover
from proxy.repair.names import unknown_tool
from tool_registry.budget import OverBudget
from tool_registry.tool import Mode

RECOVERED = Repair("leaked-call", "leaked")


@dataclass(slots=True)
class Checked:
    """`call` is as the model sent it. `offer` and `spec` are None if it names no offered tool."""

    call: Call
    verdict: Verdict
    mode: Mode
    offer: OfferedTool | None = None
    spec: ToolSpec | None = None
    version: int = 0

    @property
    def passes(self) -> bool:
        return not self.verdict.faults or self.mode != "enforce"

    @property
    def name(self) -> str:
        return self.offer.name if self.offer else self.call.name

    def delivered(self) -> Call:
        if self.mode != "enforce" or not self.verdict.repairs or self.verdict.faults:
            return self.call
        namespace = self.offer.namespace if self.offer else self.call.namespace
        return replace(self.call, name=self.name, namespace=namespace, arguments=self.verdict.arguments)


@dataclass(slots=True)
class Examined:
    """`text` is the turn's, less the markup of recovered calls. `observed` are calls that stay text."""

    turn: Turn
    text: str
    calls: list[Checked]
    hit_limit: bool = False
    observed: tuple[Checked, ...] = ()


class Examiner:
    def __init__(self, rules: Rulebook, executor: CheckExecutor) -> None:
        self._rules = rules
        self._executor = executor
        self._replies = 0

    async def examine(self, reply: Reply) -> list[Examined]:
        self._replies += 1
        # Some servers close the JSON that the limit cut, and report an ordinary finish.
        limit = self._rules.request.token_limit
        at_limit = limit is not None and output_tokens(reply.usage) >= limit * len(reply.turns)
        return [await self._turn(turn, reply.call_error, at_limit or turn.finish == "limit") for turn in reply.turns]

    async def _turn(self, turn: Turn, call_error: UpstreamCallError | None, at_limit: bool) -> Examined:
        calls, text = turn.calls, turn.text
        leak = await self._recover(text, self._rules.recovers_bare) if not calls and turn.may_leak else None
        if leak:
            calls, text = leak.calls, leak.text
        if call_error and call_error.whole and not calls:
            recovered = await self._recover(call_error.generation, self._rules.settings.recover_calls == "all")
            calls, call_error = (recovered.calls, None) if recovered else (calls, call_error)
        if len(calls) > MAX_CALLS:
            call_error = UpstreamCallError(fault=TOO_MANY)
        if call_error and (call_error.fault.kind == "range" or not calls):
            fault = call_error.fault._replace(sent=excerpt(call_error.generation, 300) or None)
            calls = [Call(calls[-1].name if calls else "", "", new_id(), fault=fault)]
        checked = await self._check(calls)
        if call_error and all(item.passes for item in checked):
            for item in checked:
                item.verdict.faults.append(call_error.fault)
        hit_limit = at_limit and bool(calls) and not calls[-1].opaque
        if hit_limit and not any(fault.code == CUT_OFF.code for fault in checked[-1].verdict.faults):
            checked[-1].verdict.faults = [CUT_OFF]
        if leak and any(item.mode != "enforce" for item in checked):
            observed = (replace(item, mode="shadow") for item in checked if item.mode != "off")
            return Examined(turn, turn.text, [], observed=tuple(observed))
        return Examined(turn, text, checked, hit_limit)

    async def _recover(self, text: str, bare: bool) -> Leak | None:
        if not text or not self._rules.recovers:
            return None
        try:
            leak = await self._executor.run(len(text), recover, text, self._rules.offers.names, bare)
        except OverBudget:
            return None
        for call in leak.calls if leak else ():
            call.id = new_id()
        return leak

    async def _check(self, calls: list[Call]) -> list[Checked]:
        checked = [self._identify(call) for call in calls]
        waiting = [item for item in checked if item.spec and item.mode != "off" and not item.verdict.faults]
        jobs = [(item.call.arguments, item.spec, item.call.untyped) for item in waiting if item.spec]
        size = sum(len(arguments) for arguments, _, _ in jobs) + sum(map(len, {spec.schema for _, spec, _ in jobs}))
        try:
            verdicts = await self._executor.run(size, check_all, jobs) if jobs else []
        except OverBudget:
            verdicts = [Verdict(item.call.arguments, faults=[TOO_COSTLY]) for item in waiting]
        for item, verdict in zip(waiting, verdicts, strict=True):
            verdict.repairs[:0] = item.verdict.repairs
            item.verdict = verdict
        return checked

    def _identify(self, call: Call) -> Checked:
        """All that can be said of a call before its arguments are read."""
        rules = self._rules
        key, repairs = rules.offers.names.resolve(call.name, call.namespace)
        offer = rules.offers.by_name[key] if key else None
        verdict = Verdict(call.arguments, [RECOVERED] * call.leaked + repairs, [call.fault] if call.fault else [])
        # Whatever the app's mode, a tool that our own re-prompt made the model invent must not reach it.
        checked = Checked(call, verdict, "enforce" if self._replies > 1 and not offer else rules.mode_of(offer), offer)
        chosen = rules.chosen_tools if call.leaked else []
        if offer and chosen and offer.name not in chosen and offer.namespace not in chosen:
            verdict.faults.append(unknown_tool(call.name, chosen))
        elif offer and offer.schema is not None and not call.opaque:
            registration = rules.registration(offer)
            checked.spec, checked.version = rules.spec(offer), registration.version if registration else 0
        elif call.fault:
            pass
        elif not call.leaked and (
            offer or call.opaque or rules.offers.open_ended or rules.settings.unknown_tools == "pass"
        ):
            verdict.checked = False
            verdict.repairs = [] if call.opaque else repairs
        elif offer:
            verdict.faults.append(Fault("leaked", "refused"))
        else:
            verdict.faults.append(unknown_tool(call.name, rules.offers.names))
        return checked
