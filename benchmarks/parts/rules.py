"""What a policy that reads the conversation adds to a request with 200 past calls."""

from argparse import Namespace
from contextlib import ExitStack

import httpx

from benchmarks import servers
from benchmarks.parts.overhead import Load, alternate
from benchmarks.report import milliseconds, table
from benchmarks.servers import Server
from benchmarks.traffic import Ask, tool

# All the past calls are to one tool, so that a rule can pass over none of them by its name.
_LOAD = Load("200 past calls", Ask(past_calls=200), 1, 300)
# Only the last call fits, and each result is parsed to find that out.
_LOOKED_UP = 'calls.exists(c, c.name == "forecast_0" && args.days <= c.result[0].high && c.args.city == "City 199")'
_POLICIES = {
    "A rule on the arguments alone": {"rules": [{"check": "args.days < 10"}]},
    "A rule that reads every past result": {"rules": [{"check": _LOOKED_UP}]},
    "`max_repeats`": {"max_repeats": 2},
}


def run(provider: Server, options: Namespace) -> None:
    with ExitStack() as stack, httpx.Client(trust_env=False) as http:
        proxies = [stack.enter_context(servers.toolmend(provider)) for _ in _POLICIES]
        for proxy, policy in zip(proxies, _POLICIES.values(), strict=True):
            http.put(f"{proxy.url}/admin/tools", json={"name": tool(0)["name"], "policy": policy}).raise_for_status()
        results = alternate(proxies, _LOAD, options.rounds)
    rows = [
        [title, milliseconds(result.cpu), milliseconds(result.cpu - results[0].cpu)]
        for title, result in zip(_POLICIES, results, strict=True)
    ]
    table("Policies over 200 past calls", ["Policy", "CPU per request, ms", "Added, ms"], rows)
