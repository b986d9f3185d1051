"""Decides, for one request, which healings go up and what is to be learnt from upstream's answers."""

from collections.abc import Iterator
from typing import NamedTuple

from proxy.config.app_settings import AppSettings
from proxy.core.model.context import Loosened
from proxy.dialects.base import Request
from proxy.dialects.dialect import Dialect
from proxy.dialects.effects import may_be_repeated
from proxy.dialects.rewrites.healings import Guess, Healing
from proxy.dialects.rewrites.wordings import BEYOND_HEALING, VOIDED_THINKING
from proxy.healing.memory import HealingMemory
from proxy.healing.refusals import Refusal
from proxy.healing.rewriting import Healed, heal
from proxy.records import HealingRecord
from tool_registry.catalog import Catalog

MAX_HEALED = 5
"""How many requests may answer refusals, over all the attempts for one request of the app's."""
_MAX_FOR_ONE_ERROR = 2

# A server may refuse one answer's schema and take the next, or refuse a forced call only while the model thinks.
_FORMATS = ("response_format", "text", "output_config", "output_format")
_DECISIVE_OPTIONS = (*_FORMATS, "thinking", "enable_thinking", "reasoning", "reasoning_effort")

_Rows = frozenset[Healing]
_NONE: _Rows = frozenset()


class _Trial(NamedTuple):
    """One request that answers a refusal. `blamed` are its new healings for that refusal."""

    refusal: Refusal
    blamed: _Rows
    were_named: bool


class Healer:
    """`begin` gives what to send for an attempt, and `after` what to send each time that is refused, until `taken`."""

    def __init__(
        self, memory: HealingMemory, settings: AppSettings, dialect: Dialect, request: Request, registered: Catalog
    ) -> None:
        self.is_on = settings.heal_requests and settings.mode == "enforce"
        self.checked: set[Loosened] = set()
        """What the check of the reply can make up for."""
        self.given = request
        """The attempt's request, before any healing."""
        self.sent: Healed | None = None
        """What went up last, if that was not `given`."""
        self.was_taken = False
        self.is_waiting = True
        """Whether upstream has yet to take this attempt."""
        self._memory = memory
        self._dialect = dialect
        self._registered = registered
        self._upstream = settings.upstream
        self._wanted = self._remembered = memory.trusted(self._target) if self.is_on and not memory.is_empty else _NONE
        self._taken: tuple[Healing, ...] = ()
        self._trials: list[_Trial] = []
        self._dropped = _NONE
        self._spent = 0

    @property
    def _target(self) -> int:
        options = [bytes(self.given.fields.get(key, b"")) for key in _DECISIVE_OPTIONS]
        return hash((self._upstream, self._dialect.name, self.given.model, *options))

    @property
    def remembers(self) -> bool:
        return bool(self._remembered or self._taken)

    @property
    def applied(self) -> tuple[str, ...]:
        """The healings in the requests that upstream took, or else in the one that went up last."""
        rows = self._taken if self.was_taken else self._applied
        return tuple(dict.fromkeys(row.name for row in rows)) if rows else ()

    @property
    def _applied(self) -> tuple[Healing, ...]:
        return self.sent.applied if self.sent else ()

    def record(self) -> HealingRecord | None:
        return HealingRecord(self.applied, self.was_taken, not self._spent) if self.applied else None

    def begin(self, request: Request) -> Request:
        """The request, less the faults that this upstream is known to refuse."""
        self.given, self.is_waiting, self._trials = request, True, []
        self._wanted = self._remembered.union(self._taken)
        self.sent = self._heal(self._wanted) if self._wanted else None
        return self.sent.request if self.sent else request

    def after(self, refusal: Refusal) -> Request | None:
        """What to send next, if anything may help."""
        if not self.is_on or not refusal.is_about_the_request or self._dropped:
            return None
        table = self._dialect.healings
        is_named = any(refusal.says((*row.named_by, *row.last_resort_for)) for row in table)
        if refusal.says(BEYOND_HEALING) and not is_named:
            return None
        if refusal.status == 500 and not may_be_repeated(self.given, names_a_fault=is_named):
            return None

        repeats = sum(trial.refusal.gist == refusal.gist for trial in self._trials)
        if self._spent < MAX_HEALED and repeats < _MAX_FOR_ONE_ERROR:
            # A server names one fault at a time. With each new error, more of those that it may name next go too.
            errors = len({trial.refusal.gist for trial in self._trials} - {refusal.gist})
            ahead = {row for row in table if row.guess and row.guess <= min(errors, Guess.ODD)}
            for candidates, were_named in self._candidates(refusal):
                if candidates <= self._wanted:
                    continue
                healed = self._heal(self._wanted | candidates)
                if blamed := candidates.intersection(healed.applied).difference(self._applied):
                    self._trials.append(_Trial(refusal, blamed, were_named))
                    self._wanted |= candidates | ahead
                    self.sent = self._heal(self._wanted) if ahead else healed
                    self._spent += 1
                    return self.sent.request

        # A remembered healing may itself be what upstream refuses.
        self._dropped = _NONE if self.was_taken else self._remembered.intersection(self._applied)
        if not self._dropped:
            return None
        self.sent, self._trials, self._remembered = None, [], _NONE
        return self.given

    def after_silence(self, logged: bytes) -> Request | None:
        """What to send in place of a request that upstream took, but not all of. It has only `logged` that."""
        if not self.is_on or self._dropped or self.was_taken:
            return None
        refusal = Refusal(200, logged)
        named = frozenset(row for row in self._dialect.healings if refusal.says(row.named_by))
        healed = self._heal(self._wanted | named)
        if not named.intersection(healed.applied).difference(self._applied):
            return None
        # As if from memory: if this is refused for good, the app is still served as it would have been.
        self._remembered |= named
        self._wanted |= named
        self._trials.append(_Trial(refusal, named, were_named=True))
        self.sent = healed
        self._spent += 1
        return healed.request

    def taken(self) -> None:
        if not self.is_waiting:
            return
        self.was_taken, self.is_waiting = True, False
        if self._dropped:
            self._memory.forget(self._target, self._dropped)
        for refusal, blamed, were_named in self._trials:
            # Any request may meet a 500 and pass the next time.
            may_be_chance = refusal.status == 500 and not were_named
            self._memory.helped(self._target, blamed, were_named=were_named, may_be_chance=may_be_chance)
        self._taken += self._applied
        self._dropped = _NONE

    def _candidates(self, refusal: Refusal) -> Iterator[tuple[_Rows, bool]]:
        """Each with whether the refusal names them. The first that changes the request any further is sent."""
        table = self._dialect.healings
        yield frozenset(row for row in table if refusal.says(row.named_by)), True
        yield frozenset(row for row in table if refusal.says(row.last_resort_for)), True
        if not refusal.says(VOIDED_THINKING):
            for guess in Guess:
                yield frozenset(row for row in table if row.guess == guess), False

    def _heal(self, wanted: _Rows) -> Healed:
        table = [row for row in self._dialect.healings if row.loosens is None or row.loosens in self.checked]
        # On a later turn, rules would fetch the healed history from the provider, and take it for the app's.
        keeps_history = self.given.may_be_stored and self._registered.reads_history
        return heal(self.given, table, wanted, keeps_history=keeps_history)
