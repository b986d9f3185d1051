"""A value stands in a text only whole."""

from decimal import Decimal

import pytest

from proxy.repair.grounding import Sources


@pytest.mark.parametrize(
    ("value", "holding", "lacking"),
    [
        (
            "B-2",
            ["B-2", "order B-2.", "(B-2)", "B-1,B-2,B-3", "订单B-2已发货"],
            ["B-20", "AB-2", "B-2-1", "B-2.5", "b-2"],
        ),
        ("20", ["room 20", '{"id": "20"}'], ["B-20", "200", "20,000", "1,20", "20.5"]),
        (
            "a@example.com",
            ["mail a@example.com."],
            ["xa@example.com", "x+a@example.com", "x.a@example.com", "a@example.com.au"],
        ),
        ("北京", ["我在北京工作"], ["我在南京"]),
        ("/tmp/a", ["rm /tmp/a now"], ["/tmp/a/b", "/var/tmp/a", "/tmp/ab"]),
        (
            5,
            ["5", "within 5 km", "$5.00", "4, 5 or 6", "有5个"],
            ["15", "5A", "5-A", "5.5", "0.5", ".5", "-5", "B-5", "2026-05-01", "5:30"],
        ),
        (-5, ["at -5 degrees"], ["5", "3-5"]),
        (1000, ["1,000", "1000."], ["1,0000", "10000"]),
        (Decimal("0.6"), ["0.60"], ["10.6"]),
        ([1, {"a": "x"}], ["x and 1"], ["x and 2"]),
        (True, [], ["true", "1"]),
        ("", [], ["", "a b"]),
        ([], [], ["[]"]),
    ],
    ids=str,
)
def test_whole_values(value, holding, lacking):
    assert [text for text in holding + lacking if Sources([text]).hold(value)] == holding


def test_loosely_case_and_separators_may_differ():
    assert Sources(["a Gluten-free cake"], loosely=True).hold("gluten_free")
    assert Sources(["within 5km"], loosely=True).hold(5)
    assert not Sources(["glutenfree"], loosely=True).hold("gluten_free")
