"""A value stands in a text only whole."""

from decimal import Decimal

import pytest

from proxy.core.policy.grounding import stands_in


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
        (Decimal("12.5"), ["12,50", "12.50"], ["1250", "112,50"]),
        (12, ["12, 50"], ["12,50"]),
        (50, ["12, 50"], ["12,50"]),
        (250, ["1, 250"], ["1 250", "1,250", "1'250"]),
        (25, ["1,25,3"], ["1,25,000"]),
        ("250", ["room 250"], ["1 250"]),
        (1250, ["1 250", "1\u00a0250", "1.250,00"], ["12,50"]),
        ("http://www.x.example", ["see www.x.example."], ["www.x.example.org", "https://www.x.example"]),
        ("", [], ["", "a b"]),
    ],
    ids=str,
)
def test_whole_values(value, holding, lacking):
    assert [text for text in holding + lacking if stands_in(value, text)] == holding
