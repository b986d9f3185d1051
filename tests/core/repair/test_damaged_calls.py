"""Whatever is delivered equals what the model meant. `--generated 100000` runs it at length."""

import json
from collections import Counter

from tests.support.checking import verdict_on
from tests.support.damaged_calls import case_for

LOSSES = {
    "comment",
    "cut",
    "swallowed field",
    "thousands",
    "inner quotes",
    "backslashes",
    "joined list",
    "hashtags",
    "elision",
}


def typed(value):
    """A form in which true is not 1."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    return value, isinstance(value, bool)


def test_what_is_delivered_is_what_was_meant(generated):
    wrong = []
    outcomes = Counter()
    losses = set()
    for seed in range(generated):
        case = case_for(seed)
        verdict = verdict_on(case.sent, case.schema)
        losses.update(case.lossy)
        if not case.lossy:
            outcomes[verdict.outcome] += 1
        if not verdict.faults and typed(json.loads(verdict.arguments)) != typed(case.meant):
            wrong.append((seed, case.lossy, case.sent, verdict.arguments))
    assert wrong == []
    assert losses == LOSSES
    # Refusing everything would keep the promise too.
    assert outcomes["repaired"] > 2 * outcomes["invalid"]
