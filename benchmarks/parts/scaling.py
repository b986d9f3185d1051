"""What ten times the input costs, in time and memory."""

from argparse import Namespace
from collections.abc import Callable

from benchmarks import servers
from benchmarks.load import measure, median
from benchmarks.report import milliseconds, table
from benchmarks.servers import Server
from benchmarks.traffic import Ask

_INPUTS: dict[str, tuple[int, Callable[[int], Ask]]] = {
    "Valid arguments, list items": (5000, lambda size: Ask("arguments", size)),
    "Streamed arguments, list items": (2000, lambda size: Ask("arguments", size, stream=True)),
    "Repairs in one call": (5000, lambda size: Ask("repairs", size)),
    "Streamed text, words": (10_000, lambda size: Ask("text", size, stream=True)),
    "Offered tools": (500, lambda size: Ask(tools=size)),
}


def run(provider: Server, options: Namespace) -> None:
    head = ["Input", "Size", "Time, ms", "Ratio", "Added memory, MB"]
    table("Ten times the input", head, (_row(provider, name, options.rounds) for name in _INPUTS))


def _row(provider: Server, name: str, rounds: int) -> list[str]:
    size, ask_of = _INPUTS[name]
    (time, memory), (more_time, more_memory) = (_cost(provider, ask_of(n), rounds) for n in (size, size * 10))
    return [
        name,
        f"{size:,} → {size * 10:,}",
        f"{milliseconds(time)} → {milliseconds(more_time)}",
        f"{more_time / time:.1f}",
        f"{memory:.1f} → {more_memory:.1f}",
    ]


def _cost(provider: Server, ask: Ask, rounds: int) -> tuple[float, float]:
    """Latency, and how far the peak of memory rose. Each size has a server of its own, since a peak never falls."""
    with servers.toolmend(provider) as proxy:
        before = proxy.peak_megabytes()
        results = [measure(proxy, ask, clients=1, requests=1) for _ in range(rounds)]
        return median(results).latency, proxy.peak_megabytes() - before
