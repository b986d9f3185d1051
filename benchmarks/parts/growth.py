"""How CPU time and memory grow with the input. It runs in this process, where both can be read exactly."""

import gc
import statistics
import tempfile
import time
import tracemalloc
import uuid
from argparse import Namespace
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.report import milliseconds, table
from benchmarks.servers import Server
from benchmarks.traffic import Ask, Json, reply_of, tool
from proxy.core.checker import Checker
from proxy.core.model.claims import Charge, Claim, Need
from proxy.core.model.reply import Call
from proxy.core.model.settings import CheckSettings
from proxy.dialects.chat.dialect import CHAT
from proxy.ledger.ledger import Claimant
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.forms import read_tool, read_tools
from tool_registry.policy import Limit
from tool_registry.storage.database import Database

Work = Callable[[], object]

_FACTORS = (1, 10, 100)
_CALL = Call("forecast_0", reply_of("valid", 0)[1], "call_0")
# Each reads all of the history, and finds nothing.
_LOOKED_UP = {"rules": [{"check": "calls.exists(c, c.result[0].high > 0 && c.args.city == args.city)"}]}
_GROUNDED = {"fields": {"city": {"grounded": ["tool"]}, "days": {"grounded": [{"tool": "*", "field": "day"}]}}}


def run(_: Server, options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cases: list[tuple[str, int, Callable[[int], Work]]] = [
            ("Past calls, under a rule on their results", 20, partial(_with_history, _LOOKED_UP)),
            ("Past calls, under `grounded`", 20, partial(_with_history, _GROUNDED)),
            ("Tools in a request", 20, _with_offered_tools),
            ("Registered tools, for one call", 10, lambda size: _a_call(list(map(_ruled, range(size))), Ask().body)),
            ("Registered tools, to register", 10, lambda size: partial(read_tools, list(map(_ruled, range(size))))),
            ("Rules of a tool, for one call", 10, lambda size: _a_call([_ruled(0, size)], Ask().body)),
            ("Rules of a tool, to register", 10, lambda size: partial(read_tool, _ruled(0, size))),
            ("Waiting approvals, for one more", 90, partial(_one_more_approval, Path(folder))),
            ("Entries of a limit, for one more", 100, partial(_one_more_entry, Path(folder))),
        ]
        head = ["What grows", "Usual size", "CPU at 1, 10 and 100 times that, ms", "Peak memory, KB"]
        table("Growth", head, (_row(*case, options.rounds) for case in cases))


def _row(title: str, usual: int, prepare: Callable[[int], Work], rounds: int) -> list[str]:
    times, peaks = [], []
    for factor in _FACTORS:
        work = prepare(usual * factor)
        work()
        times.append(milliseconds(statistics.median(_cpu_seconds(work) for _ in range(rounds))))
        tracemalloc.start()
        work()
        peaks.append(f"{tracemalloc.get_traced_memory()[1] / 1000:,.0f}")
        tracemalloc.stop()
    return [title, str(usual), " / ".join(times), " / ".join(peaks)]


def _cpu_seconds(work: Work) -> float:
    # A full collection walks all that this process has loaded, and would fall to one size by chance.
    gc.disable()
    began = time.process_time()
    work()
    seconds = time.process_time() - began
    gc.enable()
    return seconds


def _ruled(number: int, rules: int = 1) -> Json:
    """Every other rule reads the caller, and so runs where those on the conversation do."""
    checks = [f"args.days < {14 + at}" + ' && caller.user == "ann"' * (at % 2) for at in range(rules)]
    return tool(number) | {"policy": {"rules": [{"check": check, "on_fail": "deny"} for check in checks]}}


def _a_call(registered: list[Json], body: bytes) -> Callable[..., object]:
    """From the request's bytes to the decision."""
    checker = Checker(Catalog({one.name: Registration(one) for one in read_tools(registered)}), CheckSettings())
    return lambda body=body: checker.try_in(CHAT.read_request(body, "").prompt(), _CALL, caller={"user": "ann"})


def _with_history(policy: Json, size: int) -> Work:
    return _a_call([tool(0) | {"policy": policy}], Ask(past_calls=size).body)


def _with_offered_tools(size: int) -> Work:
    body, numbers = Ask(tools=size).body, count()
    work = _a_call([_ruled(0)], body)
    # A list of tools that has been seen before is not read again.
    return lambda: work(body.replace(b"Gets", b"%d" % next(numbers), 1))


def _one_more_approval(folder: Path, size: int) -> Work:
    (rule,) = read_tool(tool(0) | {"policy": {"rules": [{"check": "false", "on_fail": "approve"}]}}).conditions
    need = Need(0, _CALL.name, _CALL.arguments, rule, True, is_broken=True)
    return _one_more(folder, size, lambda _: need._replace(subject=uuid.uuid4().hex))


def _one_more_entry(folder: Path, size: int) -> Work:
    """All are of one share, and no two amounts are alike."""
    (rule,) = read_tool(tool(0) | {"policy": {"limits": [{"within": "1d", "max": 10**12}]}}).conditions
    limit = rule.test
    assert isinstance(limit, Limit)
    need = Need(0, _CALL.name, _CALL.arguments, rule, True)
    return _one_more(folder, size, lambda at: need._replace(position=at, charge=Charge(rule, limit, "", Decimal(at))))


def _one_more(folder: Path, size: int, need_at: Callable[[int], Need]) -> Work:
    database = Database(f"sqlite:///{folder}/{uuid.uuid4().hex}.db")
    database.migrate()
    claimant, numbers = Claimant(database, "default", "request", 3600), count(1)

    def take(needs: int) -> None:
        claimant.take(Claim([need_at(next(numbers)) for _ in range(needs)]))

    for _ in range(size // 10):
        take(10)
    return partial(take, 1)
