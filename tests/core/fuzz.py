"""Fuzzes the reader and the leak scanner. With atheris installed: `python -m tests.core.fuzz -max_total_time=300`."""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["proxy.core", "tool_registry"]):
    from tests.support.checking import holding, leak_in, verdict_on
    from tests.support.leaks import BARE_SAMPLES, MARKUP_SAMPLES, assert_streams_agree
    from tests.support.repairs import REPAIRED

SCHEMA = holding({"anyOf": [{"type": "integer"}, {"type": "array"}, {"type": "object"}]}, required=False)


def try_one(data):
    text = data.decode(errors="replace")
    leak = leak_in(text)
    for arguments, untyped in [(text, frozenset()), *((c.arguments, c.untyped) for c in (leak.calls if leak else ()))]:
        verdict = verdict_on(arguments, SCHEMA, untyped)
        if not verdict.faults:
            assert isinstance(json.loads(verdict.arguments), dict)
            assert verdict_on(verdict.arguments, SCHEMA).outcome == "valid"
    assert_streams_agree(text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(
            [*MARKUP_SAMPLES.values(), *BARE_SAMPLES.values(), *(row[2] for row in REPAIRED)]
        ):
            Path(corpus, str(number)).write_bytes(seed.encode())
        atheris.Setup([*sys.argv, "-max_len=400", corpus], try_one)
        atheris.Fuzz()
