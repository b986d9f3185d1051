"""What one exchange cost, gathered as it goes."""

import time
from dataclasses import dataclass, field
from typing import Self

from proxy.dialects.envelope import Json
from proxy.dialects.usage import total_tokens
from proxy.loop.rulebook import Rulebook


@dataclass(slots=True)
class Tally:
    id: str
    app: str
    api: str
    model: str
    journal: str
    started: float = field(default_factory=time.perf_counter)
    upstream_seconds: list[float] = field(default_factory=list)
    check_seconds: float = 0
    tokens: int = 0
    retries: int = 0
    retry_tokens: int = 0
    retry_seconds: float = 0

    @classmethod
    def of(cls, request_id: str, app: str, rules: Rulebook) -> Self:
        return cls(request_id, app, rules.request.api, rules.request.model, rules.settings.journal)

    def add_attempt(self, seconds: float, usage: Json | None, *, is_retry: bool) -> None:
        tokens = total_tokens(usage)
        self.upstream_seconds.append(seconds)
        self.tokens += tokens
        if is_retry:
            self.retries += 1
            self.retry_tokens += tokens
            self.retry_seconds += seconds
