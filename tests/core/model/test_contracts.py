"""Compiled contracts are found again by their content, and take a bounded amount of memory."""

import gc
import json
import pickle
import sys
import weakref
from uuid import uuid4

import pytest

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec, compiled
from tests.support.checking import holding
from tool_registry.schema.patterns import compile_pattern
from tool_registry.tool import Tool


def registered(maximum, **policy):
    return ToolSpec("f", tool=Tool(name="f", parameters=holding({"maximum": maximum}), policy=policy))


def test_a_registered_tool_is_not_compiled_again_after_a_trip_to_another_process():
    spec = registered(5)
    assert compiled(pickle.loads(pickle.dumps(spec))) is compiled(spec)


def test_tools_that_differ_in_schema_or_policy_do_not_share_a_contract():
    specs = [registered(5), registered(4), registered(5, rules=[{"check": "args.v < 5"}])]
    assert [check('{"v": 5}', spec).outcome for spec in specs] == ["valid", "invalid", "invalid"]


def file_names(turn):
    return holding({"enum": ["a", *(f"src/{turn}/file{number}.py" for number in range(1000))]})


def many_fields(turn):
    fields = {f"field{turn}x{number}": {"type": "integer"} for number in range(300)}
    return {"properties": fields | {"v": {"enum": ["a"]}, "next": {"$ref": "#"}}, "if": {"required": ["next"]}}


def offered(schema):
    return ToolSpec("f", json.dumps(schema).encode())


@pytest.fixture
def no_collector():
    """A server collects seldom, so only what is freed without the collector counts."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("schema_of", [file_names, many_fields])
def test_memory_levels_off_when_each_request_has_a_schema_of_its_own(no_collector, schema_of):
    first = weakref.ref(compiled(offered(schema_of(0))).root.nodes[0].schema)

    def blocks_after(turns):
        for turn in turns:
            assert check('{"v": "A", "other": 1}', offered(schema_of(turn))).outcome == "repaired"
        return sys.getallocatedblocks()

    full = blocks_after(range(50))
    assert first() is None
    # Each contract that stayed would hold thousands of blocks.
    assert blocks_after(range(50, 100)) - full < 5000


def test_memory_levels_off_when_each_request_has_a_pattern_of_its_own():
    first = f"(a|b){{5000}}|{uuid4()}"
    references = sys.getrefcount(first)
    compile_pattern(first)
    for turn in range(10):
        compile_pattern(f"(a|b){{5000}}|{turn}")
    assert sys.getrefcount(first) == references
