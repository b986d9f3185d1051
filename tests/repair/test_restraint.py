"""Where a repair would be a choice of ours, there is none."""

import json

from proxy.core.model.names import Names
from tests.support.checking import verdict_on


def record(required=(), **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def test_a_name_that_two_tools_share_but_for_case_picks_neither():
    names = Names([("", "get_user"), ("", "getUser")])
    assert names.resolve("GetUser")[0] is None
    assert names.resolve("getUser")[0] == ("", "getUser")


def test_a_default_does_not_choose_the_branch_of_a_union():
    delete = record(["action"], action={"const": "delete", "default": "delete"})
    rename = record(["action", "to"], action={"const": "rename"}, to={"type": "string"})
    assert verdict_on({}, {"anyOf": [delete, rename]}).outcome == "invalid"


def test_a_default_is_not_used_beside_a_key_that_may_hold_the_value():
    schema = record(["unit"], unit={"enum": ["C", "F"], "default": "C"})
    assert verdict_on({"scale": "F"}, schema).outcome == "invalid"
    assert json.loads(verdict_on({}, schema).arguments) == {"unit": "C"}


def test_a_repair_that_switches_a_condition_is_followed_by_the_repairs_behind_it():
    schema = record(kind={"enum": ["box", "bag"]}) | {
        "if": record(["kind"], kind={"const": "box"}),
        "then": record(size={"type": "integer"}),
    }
    assert json.loads(verdict_on({"kind": "Box", "size": "3"}, schema).arguments) == {"kind": "box", "size": 3}
