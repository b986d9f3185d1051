"""A policy with very many fields is checked as a small one is."""

import pytest

from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool


def test_among_thousands_of_aliases_only_those_with_two_meanings_are_refused():
    fields = {f"f{number}": {"key_aliases": [f"alias{number}"]} for number in range(3000)}
    fields |= {"a": {"key_aliases": ["F7", "Alias_9"]}, "b.c": {"key_aliases": ["f7"]}}
    with pytest.raises(InvalidDocument) as refusal:
        read_tool({"name": "f", "policy": {"fields": fields}})
    assert refusal.value.problems == [
        ("policy.fields.f9.key_aliases", "'alias9' already means the field 'a'"),
        ("policy.fields.a.key_aliases", "'F7' already means the field 'f7'"),
        ("policy.fields.a.key_aliases", "'Alias_9' already means the field 'f9'"),
    ]
