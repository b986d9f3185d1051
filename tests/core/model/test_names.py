"""Which offered tool a call's name stands for."""

import pytest

from proxy.core.model.names import Names

NAMES = Names(
    [
        ("", "get_user"),
        ("", "tools.list"),
        ("", "to json"),
        ("crm", "find"),
        ("mail", "find"),
        ("crm", "crm"),
        ("", "send"),
        ("mail", "send"),
    ]
)
USER = ("", "get_user")


@pytest.mark.parametrize(
    ("name", "namespace", "tool", "repairs"),
    [
        ("get_user", "", USER, []),
        ("GetUser", "", USER, ["name-case"]),
        ("functions.get_user", "", USER, ["name-prefix"]),
        ("functions.GetUser", "", USER, ["name-prefix", "name-case"]),
        ("<|call|>get_user", "", USER, ["name-control-token"]),
        ("get_user<|channel|>commentary", "", USER, ["name-control-token"]),
        pytest.param("get_user<|end|>" + "x" * 300, "", USER, ["name-control-token"], id="a long tail"),
        ("get_user json", "", USER, ["name-control-token"]),
        ("To JSON", "", ("", "to json"), ["name-case"]),
        ("to json<|end|>", "", ("", "to json"), ["name-control-token"]),
        ("Tools.List", "", ("", "tools.list"), ["name-case"]),
        ("send<|end|>", "", ("", "send"), ["name-control-token"]),
        ("Find", "crm", ("crm", "find"), ["name-case"]),
        ("mail.find", "", ("mail", "find"), ["name-case"]),
        ("get_user", "get_user", USER, []),
        ("CRM", "CRM", ("crm", "crm"), ["name-case"]),
    ],
)
def test_a_name_with_one_reading(name, namespace, tool, repairs):
    found, taken = NAMES.resolve(name, namespace)
    assert (found, [repair.name for repair in taken]) == (tool, repairs)


@pytest.mark.parametrize(
    ("name", "namespace"),
    [("get_users", ""), ("find", ""), ("Send", ""), ("get_user", "crm"), ("get_user" + " " * 300 + "s", "")],
    ids=["similar", "in two namespaces", "in and outside one", "in another namespace", "the same for a long way"],
)
def test_a_name_with_none_or_two(name, namespace):
    assert NAMES.resolve(name, namespace)[0] is None


def test_a_namespace_named_like_its_tool_is_not_dropped():
    assert Names([("", "Mail"), ("mail", "mail")]).resolve("Mail", "Mail")[0] == ("mail", "mail")


def test_a_name_that_two_tools_share_but_for_case_picks_neither():
    names = Names([("", "get_user"), ("", "getUser")])
    assert names.resolve("GetUser")[0] is None
    assert names.resolve("getUser")[0] == ("", "getUser")
