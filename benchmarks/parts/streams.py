"""Memory with 5,000 streams open on one worker, round after round."""

import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

import httpx
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import servers
from benchmarks.load import measure
from benchmarks.report import table
from benchmarks.servers import Server
from benchmarks.traffic import Ask

_STREAMS = 5000
_ROUNDS = 3
# A word a second, and long enough that the last stream opens before the first ends.
_ASK = Ask("crawl", 15, stream=True)


def run(provider: Server, _: Namespace) -> None:
    with servers.toolmend(provider) as proxy:
        idle = proxy.megabytes()
        rounds = [_round(proxy) for _ in range(_ROUNDS)]
    rows = [["Most streams open", "0", *(str(open_) for open_, _ in rounds)]]
    rows.append(["Most memory, MB", f"{idle:.0f}", *(f"{megabytes:.0f}" for _, megabytes in rounds)])
    table("Open streams", ["Round", "idle", *map(str, range(1, _ROUNDS + 1))], rows)


def _round(proxy: Server) -> tuple[int, float]:
    most_open, most_memory = 0, 0.0
    with ThreadPoolExecutor() as pool, httpx.Client(trust_env=False, timeout=60) as http:
        load = pool.submit(measure, proxy, _ASK, clients=_STREAMS, requests=_STREAMS)
        while not load.done():
            families = text_string_to_metric_families(http.get(f"{proxy.url}/metrics").text)
            open_now = sum(s.value for f in families if f.name == "toolmend_open_streams" for s in f.samples)
            most_open, most_memory = max(most_open, int(open_now)), max(most_memory, proxy.megabytes())
            time.sleep(0.3)
        load.result()
    if most_open < _STREAMS:
        raise RuntimeError(f"only {most_open} of {_STREAMS} streams were open at once")
    return most_open, most_memory
