"""CPU per request: toolmend with default settings, beside the bare proxy, nginx and LiteLLM."""

from argparse import Namespace
from contextlib import ExitStack
from typing import NamedTuple

from benchmarks import servers
from benchmarks.load import Round, measure, median
from benchmarks.report import milliseconds, table
from benchmarks.servers import Server
from benchmarks.traffic import Ask


class Load(NamedTuple):
    """`requests` is how many make a round."""

    title: str
    ask: Ask
    clients: int
    requests: int


LOADS = {
    "valid": Load("Valid call, 64 clients", Ask(), 64, 6400),
    "repaired": Load("Call with three repairs, 64 clients", Ask("sloppy"), 64, 6400),
    "single": Load("Valid call, 1 client", Ask(), 1, 2000),
    "agent": Load("400 KB, 40 tools and 200 past calls, 8 clients", Ask(tools=40, padding=500, past_calls=200), 8, 800),
    "slow": Load("200 slow streams", Ask("slow", 100, stream=True), 200, 200),
}
# LiteLLM needs far longer for a request, and so gets fewer.
_SHARE = {"LiteLLM": 20}


def run(provider: Server, options: Namespace) -> None:
    starts = [servers.toolmend(provider), servers.bare(provider)]
    if options.nginx:
        starts.append(servers.nginx(provider, options.nginx))
    if options.litellm:
        starts.append(servers.litellm(provider, options.litellm))
    with ExitStack() as stack:
        proxies = [stack.enter_context(start) for start in starts]
        results = {name: alternate(proxies, LOADS[name], options.rounds) for name in options.load or LOADS}
    _report([proxy.name for proxy in proxies], results)


def alternate(proxies: list[Server], load: Load, rounds: int) -> list[Round]:
    """Each proxy's median. They take turns, so that a busy moment of the machine hits all alike."""

    def one(proxy: Server, requests: int) -> Round:
        requests //= _SHARE.get(proxy.name, 1)
        return measure(proxy, load.ask, clients=load.clients, requests=max(requests, load.clients))

    for proxy in proxies:
        one(proxy, load.requests // 10)
    results = [[one(proxy, load.requests) for proxy in proxies] for _ in range(rounds)]
    return [median(list(of_proxy)) for of_proxy in zip(*results, strict=True)]


def _report(proxies: list[str], results: dict[str, list[Round]]) -> None:
    ratios = [("toolmend", "bare proxy")]
    if "LiteLLM" in proxies:
        ratios.append(("LiteLLM", "toolmend"))
    rows = []
    for name, medians in results.items():
        cpu = {proxy: result.cpu for proxy, result in zip(proxies, medians, strict=True)}
        compared = [f"{cpu[first] / cpu[second]:.2f}" for first, second in ratios]
        rows.append([LOADS[name].title, *map(milliseconds, cpu.values()), *compared])
    table("CPU per request, ms", ["Load", *proxies, *map(" ÷ ".join, ratios)], rows)
    if "single" in results:
        table("Median latency, 1 client, ms", proxies, [[milliseconds(result.latency) for result in results["single"]]])
