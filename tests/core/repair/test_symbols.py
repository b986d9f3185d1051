"""Case is repaired, except in units, flags and format codes, where it carries meaning."""

import pytest

from tests.support.checking import holding, verdict_on
from tests.support.readings import ASKED, WHOLE, Case, assert_delivers, codes, delivered, under_policy

SYMBOLS = {
    "a month is no minute": Case(holding({"enum": ["m", "all", "auto"]}), {"v": "M"}, ASKED),
    "a minute is no month": Case(holding({"enum": ["M", "all", "auto"]}), {"v": "m"}, ASKED),
    "a unit after a number": Case(holding({"enum": ["5 MB", "all", "auto"]}), {"v": "5 mb"}, ASKED),
    "a time of day": Case(holding({"enum": ["5 PM", "noon", "night"]}), {"v": "5 pm"}, {"v": "5 PM"}),
    "a country beside one other": Case(holding({"enum": ["GB", "FR"]}), {"v": "gb"}, {"v": "GB"}),
    "a unit that is spelt right": Case(holding({"enum": ["Max MB", "Min kB"]}), {"v": "max MB"}, {"v": "Max MB"}),
    "a flag that is spelt right": Case(holding({"enum": ["ls -R"]}), {"v": "LS -R"}, {"v": "ls -R"}),
}


@pytest.mark.parametrize("case", SYMBOLS.values(), ids=SYMBOLS)
def test_what_the_app_gets(case):
    assert_delivers(case)


@pytest.mark.parametrize(
    ("sent", "options"),
    [
        ("1M", "1m 1h 1d"),
        ("3m", "1W 3M all"),
        ("M", "m km ft"),
        ("mW", "kW MW"),
        ("mw", "kW MW"),
        ("Mb", "MB pages"),
        ("gb", "MB GB TB"),
        ("MBps", "Mbps Gbps"),
        ("mPa", "MPa psi"),
        ("Mm/s", "mm/s rpm"),
        ("nm", "Nm kNm"),
        ("-R", "-r -f"),
        ("%m", "%M %S"),
    ],
)
def test_case_that_carries_meaning_is_not_changed(sent, options):
    assert codes(verdict_on({"v": sent}, holding({"enum": options.split()}))) == ["enum"]


@pytest.mark.parametrize(
    ("sent", "options"),
    [("KG", "kg lb"), ("1H", "1h 1m"), ("gb", "GB US FR"), ("pm", "PM AM"), ("c", "C F"), ("4k", "4K 8K")],
)
def test_case_that_carries_none_is_repaired(sent, options):
    assert delivered(verdict_on({"v": sent}, holding({"enum": options.split()}))) == {"v": options.split()[0]}


def test_case_carries_meaning_in_keys_and_aliases_too():
    assert codes(verdict_on({"power_mW": 5}, {"properties": {"power_MW": WHOLE}})) == ["misspelt-key"]
    assert codes(under_policy({"v": "1M"}, holding(WHOLE), value_aliases={"1m": 60})) == ["type"]
