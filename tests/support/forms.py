"""Picks the forms in which a scenario runs without `--thorough`. A form is one API, whole or streamed."""

import random
from collections import defaultdict

# These are about what all APIs share. In others, such as dialects/, the API is the subject, so every form runs.
_FOLDERS = {"admin", "core", "end_to_end", "healing", "journal", "observe", "server", "session"}


def further_forms(items):
    """All but two of each scenario, which differ in their API and in whether they stream.

    The two follow from the test's name, so each API gets its share, and a new test changes no other's.
    """
    tests = defaultdict(lambda: defaultdict(list))
    for item in filter(_may_be_left_out, items):
        # Values may be unhashable, but each form of a scenario gets the same objects.
        scenario = tuple(id(value) for name, value in item.callspec.params.items() if name not in ("api", "stream"))
        tests[item.nodeid.partition("[")[0]][scenario].append(item)

    further = set()
    for name, scenarios in tests.items():
        for number, forms in enumerate(scenarios.values()):
            chance = random.Random(f"{name} {number}")
            first, *others = chance.sample(forms, len(forms))
            others.sort(key=lambda other: _differences(first, other), reverse=True)
            further.update(others[1:])
    return further


def _may_be_left_out(item):
    # A test that lists its APIs by name has chosen them.
    api = item.callspec.params.get("api") if hasattr(item, "callspec") else None
    is_about_all = hasattr(api, "api") and not _FOLDERS.isdisjoint(item.nodeid.split("/")[:2])
    return is_about_all and not item.get_closest_marker("every_form")


def _differences(one, other):
    return sum(one.callspec.params.get(name) != other.callspec.params.get(name) for name in ("api", "stream"))
