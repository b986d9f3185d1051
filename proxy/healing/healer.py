"""Decides, for one request, which healings go up and what is to be learnt from upstream's answer."""

from collections.abc import Iterator
from typing import NamedTuple

from proxy.config.app_settings import AppSettings
from proxy.core.model.reply import Reply
from proxy.dialects.base import Request
from proxy.dialects.dialect import Dialect
from proxy.dialects.rewrites.healings import OF_TOOLS, Healing, Healings
from proxy.healing.effects import may_be_repeated
from proxy.healing.memory import HealingMemory
from proxy.healing.refusals import Refusal
from proxy.healing.rewriting import Healed, heal
from proxy.records import HealingRecord

_NONE: Healings = frozenset()


class _Trial(NamedTuple):
    """The one further request. `blamed` are its new healings for that refusal, and `dropped` those now left out."""

    refusal: Refusal
    blamed: Healings
    dropped: Healings = _NONE


class Healer:
    """`first` gives what to send. If that is refused, `second` does. The answer goes to `taken` or `refused_again`."""

    def __init__(self, memory: HealingMemory, settings: AppSettings, dialect: Dialect, request: Request) -> None:
        self.is_on = settings.heal_requests and settings.mode == "enforce"
        self.was_taken = False
        self._memory = memory
        self._dialect = dialect
        self._target = hash((settings.upstream, dialect.name, request.model))
        self._remembered = memory.trusted(self._target) if self.is_on else _NONE
        self.given = request
        self._sent: Healed | None = None
        self._trial: _Trial | None = None

    @property
    def remembers(self) -> bool:
        return bool(self._remembered)

    @property
    def applied(self) -> tuple[str, ...]:
        """The healings in the request that went up last."""
        return tuple(map(str, self._sent.applied)) if self._sent else ()

    @property
    def _applied(self) -> tuple[Healing, ...]:
        return self._sent.applied if self._sent else ()

    def record(self) -> HealingRecord | None:
        return HealingRecord(self.applied, self.was_taken, self._trial is None) if self.applied else None

    def first(self, request: Request) -> Request:
        """The request, less the faults that this upstream is known to refuse."""
        self.given = request
        if not self._remembered:
            return request
        self._sent = self._heal(self._remembered)
        return self._sent.request

    def second(self, refusal: Refusal) -> Request | None:
        """What to send once more after `first` was refused, if anything may help."""
        if not self.is_on or not refusal.may_be_healed:
            return None
        if refusal.status == 500 and not may_be_repeated(self.given, names_a_fault=bool(refusal.named)):
            return None
        tried = frozenset(self._applied)
        suspects = self._memory.suspects(self._target)
        for candidates in self._candidates(refusal):
            healed = self._heal(candidates | suspects | tried)
            if blamed := candidates.intersection(healed.applied) - tried:
                self._sent, self._trial = healed, _Trial(refusal, blamed)
                return healed.request
        if not tried:
            return None
        # The remembered healing may itself be what upstream refuses.
        self._sent, self._trial = None, _Trial(refusal, _NONE, dropped=tried)
        return self.given

    def later(self, request: Request) -> Request:
        """A re-prompt, in the form that upstream took."""
        return heal(self._dialect, request, frozenset(self._applied)).request if self._applied else request

    def restored(self, reply: Reply) -> Reply:
        """Gives the reply's calls the names that the app knows."""
        if self._sent and self._sent.restore:
            self._sent.restore(reply)
        return reply

    def taken(self) -> None:
        if self._trial and not self.was_taken:
            self._learn(self._trial)
        self.was_taken = True

    def refused_again(self, refusal: Refusal) -> None:
        """A new error may be about a second fault. The client's next try is then healed of both."""
        if self._trial is None or refusal == self._trial.refusal or not refusal.may_be_healed:
            return
        candidates = next(self._candidates(refusal), _NONE)
        self._memory.suspect(self._target, (candidates | self._trial.blamed) - self._remembered)

    def _candidates(self, refusal: Refusal) -> Iterator[Healings]:
        if named := refusal.named:
            yield named
        yield from refusal.guesses(self.given)

    def _heal(self, wanted: Healings) -> Healed:
        # Tools change only where their calls are checked, and so come back right.
        if self.given.offers is None and self.given.get("tools"):
            wanted -= OF_TOOLS
        return heal(self._dialect, self.given, wanted)

    def _learn(self, trial: _Trial) -> None:
        memory, target = self._memory, self._target
        memory.forget(target, trial.dropped)
        were_named = trial.blamed <= trial.refusal.named
        # Any request may meet a 500 and pass the next time. That proves nothing until it happens again.
        may_be_chance = trial.refusal.status == 500 and not were_named
        unproven = trial.blamed - memory.suspects(target) if may_be_chance else _NONE
        memory.suspect(target, unproven)
        memory.trust(target, trial.blamed - unproven, were_named=were_named)
