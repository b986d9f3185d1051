"""Runs the benchmark. Linux only."""

import argparse
import os
import platform
import resource
import shutil

from benchmarks import servers
from benchmarks.parts import dashboard, growth, overhead, registry, rules, scaling, stalls, streams

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (overhead, streams, stalls, scaling, registry, rules, growth, dashboard)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bin/bench", description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part alone; may be repeated")
    parser.add_argument("--load", action="append", choices=overhead.LOADS, help="the same for a load of `overhead`")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 100), metavar="N", help="default: 5")
    parser.add_argument("--nginx", default="nginx", metavar="PROGRAM", help="default: the one on PATH")
    parser.add_argument("--litellm", default="litellm", metavar="PROGRAM", help="default: the one on PATH")
    parser.add_argument("--database", metavar="URL", help="an empty database to fill, in place of a SQLite file")
    options = parser.parse_args()
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, medians of {options.rounds} rounds.")
    for peer in ("nginx", "litellm"):
        if not (found := shutil.which(getattr(options, peer))):
            print(f"{getattr(options, peer)} was not found and is left out; --{peer} gives its path.")
        setattr(options, peer, found and os.path.abspath(found))
    # Thousands of streams need more descriptors than the usual soft limit allows.
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65536), hard))
    with servers.provider() as provider:
        for name in options.only or (["overhead"] if options.load else PARTS):
            PARTS[name].run(provider, options)


main()
