"""A few lines on what the proxy did, read from its metrics."""

from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

_OUTCOMES = {
    "valid": "right",
    "repaired": "repaired",
    "reprompted": "right after a re-prompt",
    "invalid": "passed on with a fault",
    "unchecked": "not checked",
    "withdrawn": "withdrawn by the model",
    "denied": "denied by a rule",
    "held": "held for approval",
    "exhausted": "still wrong at the cap",
}


class _Counts:
    def __init__(self, exposition: str) -> None:
        self._samples = [sample for family in text_string_to_metric_families(exposition) for sample in family.samples]

    def by(self, metric: str, label: str = "application") -> Counter[str]:
        counts: Counter[str] = Counter()
        for sample in self._samples:
            if sample.name == f"toolmend_{metric}_total":
                counts[sample.labels[label]] += int(sample.value)
        return counts


def summary(exposition: str) -> list[str]:
    counts = _Counts(exposition)
    statuses = counts.by("requests", "status")
    if not statuses:
        return ["no request came through. If the command asked a model, its own settings sent it elsewhere."]
    outcomes = counts.by("tool_calls", "outcome")
    lines = [f"{_many(statuses.total(), 'request')}, {_calls(outcomes)}."]
    if repairs := counts.by("repairs", "repair"):
        lines.append(f"repairs: {_listed(repairs)}.")
    if healings := counts.by("healed_requests", "healing"):
        lines.append(f"healed requests: {_listed(healings)}.")
    if stops := counts.by("stopped_short", "result"):
        lines.append(f"{_many(stops.total(), 'turn')} stopped short; asking brought {_many(stops['call'], 'call')}.")
    if reprompts := counts.by("reprompts").total():
        lines.append(f"{_many(reprompts, 're-prompt')} cost {_many(counts.by('reprompt_tokens').total(), 'token')}.")
    if failures := Counter({f"status {status}": count for status, count in statuses.items() if status >= "400"}):
        lines.append(f"failed requests: {_listed(failures)}.")
    return lines


def _calls(outcomes: Counter[str]) -> str:
    if not outcomes:
        return "no tool calls"
    ends = [f"{count:,} {_OUTCOMES.get(outcome, outcome)}" for outcome, count in outcomes.most_common()]
    return f"{_many(outcomes.total(), 'tool call')}: {', '.join(ends)}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common())


def _many(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
