"""How long each view of the dashboard takes in Chromium, with a million calls in the journal."""

import json
import random
import shutil
import statistics
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice

from playwright.sync_api import Page, sync_playwright

from benchmarks import servers
from benchmarks.report import milliseconds, table
from benchmarks.servers import Server
from benchmarks.traffic import tool
from proxy.core.model.findings import Outcome
from proxy.journal.entries import JournalEntry, JournalFinding
from proxy.journal.writer import JournalWriter
from proxy.observe.labels import VERSION_LENGTH, ToolSet, digest_of
from proxy.turns import TurnRecord
from tool_registry.storage.database import Database

_CALLS, _DAYS, _TOOLS, _MODELS = 1_000_000, 6.9, 40, 4
_OUTCOMES: dict[Outcome, int] = {"valid": 80, "repaired": 12, "reprompted": 7, "exhausted": 1}
_SCHEMA = json.dumps(tool(0)["parameters"]).encode()
_VERSION = digest_of(_SCHEMA)[:VERSION_LENGTH]
_TOOL_SETS = [
    ToolSet(f"set-{first}", tuple((f"forecast_{number}", _VERSION) for number in range(first, _TOOLS)))
    for first in range(5)
]
_VIEWS = {
    "Overview": "overview",
    "Calls": "calls",
    "Calls of one tool": "calls?tool=forecast_7",
    "Calls of the worst field": "calls?tool=forecast_7&field=units&kind=enum&counted=true",
    "Calls, by part of a name": "calls?tool_contains=cast_1&model_contains=el-2",
    "Calls, filtered so that none match": "calls?outcome=withdrawn",
    "Turns with no call, that offered one tool": "calls?turn=words,empty,rejected&offered=forecast_7&counted=true",
    "Calls that a policy governed": "calls?policy=forecast_7",
    "Compare": "compare",
    "Suggestions": "suggestions",
    "Registry": "registry",
    "The editor": "registry?tool=forecast_7&edit=yaml",
    "Try a call": "try",
}
_IS_LOADED = "() => document.querySelector('.card, [role=alert]') && !document.querySelector('[aria-busy=true]')"


def run(provider: Server, options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        address = options.database or f"sqlite:///{folder}/journal.db"
        _fill(address)
        with servers.toolmend(provider, "--database", address) as proxy, sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            if not page.request.put(f"{proxy.url}/admin/tools", data=json.dumps(list(map(tool, range(_TOOLS))))).ok:
                raise RuntimeError("the tools were refused")
            rows = []
            for name, view in _VIEWS.items():
                times = [_load(page, f"{proxy.url}/ui#{view}") for _ in range(options.rounds)]
                rows.append([name, milliseconds(statistics.median(times)), milliseconds(max(times))])
    table(f"The dashboard with {_CALLS:,} calls", ["View", "Median, ms", "Longest, ms"], rows)


def _load(page: Page, url: str) -> float:
    page.goto("about:blank")
    began = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function(_IS_LOADED)
    seconds = time.perf_counter() - began
    if page.locator("[role=alert]").count():
        raise RuntimeError(f"{url}: {page.inner_text('main')}")
    return seconds


def _fill(address: str) -> None:
    database = Database(address)
    database.migrate()
    writer, entries = JournalWriter(database, print), _entries()
    while batch := list(islice(entries, 20_000)):
        writer.write(batch)
    database.close()


def _entries() -> Iterator[JournalEntry]:
    """As `--journal values` would have kept them: the larger rows, and the most work for suggestions."""
    chance, start = random.Random(0), time.time() - _DAYS * 86400
    for number, outcome in enumerate(chance.choices(list(_OUTCOMES), list(_OUTCOMES.values()), k=_CALLS)):
        name, model = f"forecast_{chance.randrange(_TOOLS)}", f"model-{chance.randrange(_MODELS)}"
        rejected = outcome in ("reprompted", "exhausted")
        good = {"city": f"City {number}", "days": 3, "units": "metric"}
        tries, findings = [_attempt(name, good, good)], []
        if rejected:
            tries = [_attempt(name, good | {"units": "celsius"}, None), *tries * (outcome == "reprompted")]
            findings = [JournalFinding(1, "enum", "units", "units", "enum", False)]
        elif outcome == "repaired":
            tries = [_attempt(name, good | {"days": "3"}, good)]
            findings = [JournalFinding(1, "type", "days", "days", "quoted-number", True)]
        yield JournalEntry(
            request_id=chance.randbytes(12).hex(),
            at=start + number / _CALLS * _DAYS * 86400,
            app="default",
            api="chat",
            model=model,
            tool=name,
            tool_version=1,
            mode="enforce",
            outcome=outcome,
            attempts=1 + rejected,
            tokens=900,
            retry_tokens=450 * rejected,
            seconds=1.5,
            retry_seconds=0.7 * rejected,
            findings=findings,
            counted_as=(name, model),
            arguments=json.dumps(tries),
            schema=_SCHEMA,
            schema_version=_VERSION,
            turn=TurnRecord("rejected" if outcome == "exhausted" else "call", False, rejected, outcome == "reprompted"),
            tool_set=_TOOL_SETS[number % len(_TOOL_SETS)],
        )


def _attempt(name: str, raw: object, final: object) -> dict[str, object]:
    faults = [] if final else [{"path": ["units"], "kind": "enum", "message": "/units is not an allowed value"}]
    texts = {"raw": json.dumps(raw), "final": json.dumps(final) if final else None}
    return {"name": name, **texts, "shortened": False, "untyped": [], "faults": faults}
