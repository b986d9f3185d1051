"""Reading a long conversation from its end."""

import json
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from proxy.dialects.latest import from_the_end

TEXTS = st.lists(st.sampled_from([",{", '"', "\\", "}", "]", ":", ",", "a"]), max_size=5).map("".join)
VALUES = st.recursive(TEXTS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3))


@given(st.lists(st.dictionaries(TEXTS, VALUES, max_size=3)), st.sampled_from([None, 1]), st.integers(1, 200))
def test_the_items_are_the_lists_own_wherever_its_end_is_cut(items, indent, end_bytes):
    with patch("proxy.dialects.latest._END_BYTES", end_bytes):
        found = [json.loads(bytes(raw)) for raw in from_the_end(Raw(json.dumps(items, indent=indent).encode()))]
    assert found == items[::-1]


def test_the_start_of_a_long_list_is_not_read_for_its_last_item():
    written = b"[not read" + b', {"role": "tool", "content": [{"a": 1}, {"b": 2}]}' * 1000 + b', {"last": true}]'
    assert bytes(next(from_the_end(Raw(written)))) == b'{"last": true}'
