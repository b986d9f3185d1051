"""The aliases that a policy gives to values."""

import pytest

from proxy.core.check.arguments import check
from tests.support.checking import holding
from tests.support.readings import TEXT, Case, aliases, assert_delivers, spec_of

ALIASES = {
    "an alias of a boolean": Case(holding({}), {"v": True}, {"v": "on"}, aliases(true="on")),
    "an alias in another case": Case(holding(TEXT), {"v": "Urgent"}, {"v": "high"}, aliases(urgent="high", meh="low")),
    "an alias that is a number": Case(holding(TEXT), {"v": 1}, {"v": "high"}, aliases(**{"1": "high"})),
    "the exact alias of two alike": Case(holding(TEXT), {"v": "ab"}, {"v": "x"}, aliases(ab="x", AB="y")),
    "two aliases alike": Case(holding(TEXT), {"v": "Ab"}, {"v": "Ab"}, aliases(ab="x", AB="y")),
    "a target is not respelt": Case(holding(TEXT), {"v": "Low"}, {"v": "Low"}, aliases(low="x", meh="Low")),
    "a unit among units": Case(holding(TEXT), {"v": "mw"}, {"v": "mw"}, aliases(MW="mega", kW="kilo")),
}


@pytest.mark.parametrize("case", ALIASES.values(), ids=ALIASES)
def test_what_the_app_gets(case):
    assert_delivers(case)


def test_an_alias_of_itself_is_no_repair():
    assert check('{"v": "high"}', spec_of(holding(TEXT), aliases(high="high"))).outcome == "valid"
