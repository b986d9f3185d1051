"""Plays recorded bad calls once as calls and once as JSON answers: python -m tests.replay_as_answers REPLAY_FOLDER

Exits 1 if an answer comes to harm by the replay's own judge, or if far fewer answers than calls are repaired.
"""

import importlib
import json
import sys
from collections import Counter
from pathlib import Path

from tests.support.playbook import Playbook
from tests.support.script import Call, Says

LEAST_SHARE = 0.9


def as_call(case, sent):
    played = Playbook()(Says(Call(sent["name"], sent["arguments"])), tools=case["tools"], max_retries=0)
    return bool(played.calls)


def as_answer(sent, schema):
    """The mended answer, or None."""
    asked = {"response_format": {"type": "json_schema", "json_schema": {"name": sent["name"], "schema": schema}}}
    played = Playbook()(Says(sent["arguments"]), tools=(), request=asked, max_retries=0)
    return None if played.outcome == "exhausted" else played.text


def main(folder):
    sys.path.insert(0, str(folder))
    judge = importlib.import_module("judge")
    counts = Counter()
    for line in (folder / "cases" / "recorded-invalid.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        schemas = {tool["name"]: tool["parameters"] for tool in case["tools"]}
        for sent in case["reply"]["tool_calls"]:
            alone = case | {"reply": {"content": None, "tool_calls": [sent]}}
            if sent["name"] not in schemas or judge.harm(alone, [sent]) != "escaped":
                continue
            counts["bad"] += 1
            counts["repaired as calls"] += as_call(case, sent)
            if (answer := as_answer(sent, schemas[sent["name"]])) is not None:
                counts["repaired as answers"] += 1
                counts["harmful"] += bool(judge.harm(alone, [sent | {"arguments": answer}]))
    print(", ".join(f"{count} {name}" for name, count in counts.items()))
    return counts["harmful"] or counts["repaired as answers"] < max(LEAST_SHARE * counts["repaired as calls"], 1)


if __name__ == "__main__":
    sys.exit(bool(main(Path(sys.argv[1]))))
