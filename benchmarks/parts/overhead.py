"""CPU per request: toolmend with default settings, beside the bare proxy, nginx and LiteLLM."""

from argparse import Namespace
from contextlib import ExitStack

from benchmarks import servers
from benchmarks.load import Round, measure, median
from benchmarks.report import milliseconds, table
from benchmarks.servers import Server
from benchmarks.traffic import Ask

# The request, the clients, and the requests in a round.
_LOADS = {
    "Valid call, 64 clients": (Ask(), 64, 6400),
    "Repaired call, 64 clients": (Ask("sloppy"), 64, 6400),
    "Valid call, 1 client": (Ask(), 1, 2000),
    "200 KB and 40 tools, 8 clients": (Ask(tools=40, padding=500, history=160_000), 8, 1600),
    "200 slow streams": (Ask("slow", 100, stream=True), 200, 200),
}
# LiteLLM needs far longer for a request, and so gets fewer.
_SHARE = {"LiteLLM": 20}


def run(provider: Server, options: Namespace) -> None:
    with ExitStack() as stack:
        starts = [servers.toolmend(provider), servers.bare(provider)]
        starts += [servers.nginx(provider, options.nginx)] if options.nginx else []
        starts += [servers.litellm(provider, options.litellm)] if options.litellm else []
        proxies = [stack.enter_context(start) for start in starts]
        results = {name: alternate(proxies, *load, options.rounds) for name, load in _LOADS.items()}
    names = [proxy.name for proxy in proxies]
    table(
        "CPU per request, ms",
        ["Load", *names, "toolmend ÷ bare proxy", *["LiteLLM ÷ toolmend"] * bool(options.litellm)],
        (
            [
                name,
                *(milliseconds(result.cpu) for result in row),
                f"{row[0].cpu / row[1].cpu:.2f}",
                *[f"{row[-1].cpu / row[0].cpu:.0f}"] * bool(options.litellm),
            ]
            for name, row in results.items()
        ),
    )
    table("Median latency, 1 client, ms", names, [[milliseconds(r.latency) for r in results["Valid call, 1 client"]]])


def alternate(proxies: list[Server], ask: Ask, clients: int, requests: int, rounds: int) -> list[Round]:
    """Each proxy's median. They take turns, so that a busy moment of the machine hits all alike."""

    def one(proxy: Server, count: int) -> Round:
        return measure(proxy, ask, clients=clients, requests=max(count // _SHARE.get(proxy.name, 1), clients))

    for proxy in proxies:
        one(proxy, requests // 10)
    results = [[one(proxy, requests) for proxy in proxies] for _ in range(rounds)]
    return [median(list(of_proxy)) for of_proxy in zip(*results, strict=True)]
