"""`toolmend.Checker`: one call in, one result out."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import anthropic
import openai
import pytest
from annotated_types import Predicate
from pydantic import AfterValidator, AliasChoices, BaseModel, Field, HttpUrl, PrivateAttr, SecretStr, field_serializer

from proxy.config.app_settings import AppSettings
from tests.support.models import Refund, Stay, counting_refund
from tests.support.server import EXAMPLES
from tests.support.tools import WEATHER
from tool_registry.model_tool import tool_of_class
from toolmend import Checker, Fault, Repair, Result
from toolmend._settings import WrapSettings

TOO_MUCH = Fault("rule", "/amount", "a refund above 500 needs a manager", "validators")


def test_a_valid_call_keeps_its_text():
    text = '{ "order":"A-17", "amount":40 }'
    arguments = {"order": "A-17", "amount": 40}
    assert Checker([Refund]).check("Refund", text) == Result(
        "Refund", "valid", arguments, text, Refund(**arguments), [], [], None
    )


def test_a_call_with_one_reading_is_repaired():
    result = Checker([Refund]).check("refund", '{"order": "A-17", "amount": "40",}')
    assert (result.name, result.outcome, result.arguments) == ("Refund", "repaired", {"order": "A-17", "amount": 40})
    assert result.repairs == [Repair("name-case", ""), Repair("trailing-comma", ""), Repair("quoted-number", "/amount")]


def test_a_validator_sees_the_repaired_value_once_and_its_message_is_the_feedback():
    model, seen = counting_refund()
    result = Checker([model]).check("Refund", {"order": "A-17", "amount": "900"})
    assert (result.outcome, result.arguments, result.instance, result.faults) == ("invalid", None, None, [TOO_MUCH])
    assert "- /amount: a refund above 500 needs a manager\n" in result.feedback
    assert seen == [900]


def test_a_validator_does_not_see_what_breaks_the_schema():
    model, seen = counting_refund()
    result = Checker([model]).check("Refund", {"amount": 900})
    assert ([(fault.kind, fault.path) for fault in result.faults], seen) == ([("missing", "/order")], [])


def test_a_validator_of_the_model_faults_the_whole_call():
    (fault,) = Checker([Stay]).check("Stay", {"first_night": 3, "last_night": 1}).faults
    assert (fault.path, fault.message.splitlines()[0]) == ("", "the last night is before the first")


def test_the_path_of_a_fault_leads_into_the_arguments_through_a_union():
    class Batch(BaseModel):
        refunds: list[Refund] | Stay

    faults = Checker([Batch]).check("Batch", {"refunds": [{"order": "A", "amount": 900}]}).faults
    assert Fault("rule", "/refunds/0/amount", TOO_MUCH.message, "validators") in faults


def test_a_fault_in_a_validator_is_the_callers_and_not_the_models():
    with pytest.raises(KeyError, match="no such rate"):
        Checker([counting_refund()[0]]).check("Refund", {"order": "A", "amount": 13})


def test_what_a_validator_changes_is_only_in_the_instance():
    class Pay(BaseModel):
        iban: Annotated[str, AfterValidator(str.upper)]
        amount: Decimal

    result = Checker([Pay]).check("Pay", '{"iban": "no93", "amount": 0.10}')
    assert (result.arguments_json, result.instance.iban) == ('{"iban": "no93", "amount": 0.10}', "NO93")


LIMIT = {"rules": [{"name": "limit", "check": "args.amount <= 100", "on_fail": "deny", "message": "At most 100."}]}


@pytest.mark.parametrize(
    "tools",
    [
        [Refund, {"name": "Refund", "policy": LIMIT}],
        [{"name": "Refund", "policy": LIMIT}, Refund],
        [{"name": "Refund", "parameters": Refund, "policy": LIMIT}],
        [openai.pydantic_function_tool(Refund) | {"policy": LIMIT}],
        [openai.pydantic_function_tool(Refund)["function"], {"name": "Refund", "policy": LIMIT}],
        [{"name": "Any", "parameters": Refund, "match": ["Ref*"]}, {"name": "Any", "policy": LIMIT}],
    ],
    ids=["model first", "policy first", "in a document", "from the SDK", "its function", "by a pattern"],
)
def test_a_model_may_have_a_policy_too(tools):
    result = Checker(tools).check("Refund", {"order": "A", "amount": 900})
    assert (result.outcome, result.arguments, result.feedback) == ("denied", None, "I can't do that. At most 100.")
    assert [fault.rule for fault in result.faults] == ["limit", "validators"]


def test_a_models_defaults_are_not_written_into_a_call():
    class Update(BaseModel):
        user: str
        count: int = Field(1, validation_alias=AliasChoices("count", "number"))
        password: SecretStr = SecretStr("s3cret")
        limit: float = float("inf")

    result = Checker([Update]).check("Update", {"user": "a", "number": 7})
    assert (result.outcome, result.arguments) == ("valid", {"user": "a", "number": 7})
    assert result.instance.model_dump(exclude_unset=True) == {"user": "a", "count": 7}


@pytest.mark.parametrize("extra", ["ignore", "allow"])
@pytest.mark.parametrize("where", [{"name": "Pay"}, {"name": "all", "match": ["*"]}], ids=["own", "pattern"])
def test_a_fields_other_name_gets_no_value_past_a_rule(where, extra):
    class Pay(BaseModel, extra=extra):
        amount: int | None = Field(None, validation_alias=AliasChoices("amount", "value"))

    checker = Checker([Pay, where | {"policy": {"rules": [{"check": "args.amount <= 500"}]}}])
    sent = [{"amount": 500}, {"amount": 900}, {"value": 900}]
    assert [checker.check("Pay", arguments).arguments for arguments in sent] == [{"amount": 500}, None, None]


def test_an_image_among_the_messages_is_left_unread():
    image = io.BytesIO(b"\x89PNG")
    content = [{"type": "image", "source": {"type": "base64", "data": image}}, {"type": "text", "text": "Order A-17."}]
    checker = Checker([Refund, {"name": "Refund", "policy": {"fields": {"order": {"grounded": ["user"]}}}}])
    result = checker.check("Refund", {"order": "A-17", "amount": 1}, messages=[{"role": "user", "content": content}])
    assert (result.outcome, image.tell()) == ("valid", 0)


def test_a_policy_alone_takes_the_schema_that_is_given():
    checker = Checker([{"name": "pay", "policy": LIMIT}])
    schema = {"type": "object", "properties": {"amount": {"type": "integer"}}}
    assert checker.check("pay", {"amount": "40"}, parameters=schema).arguments == {"amount": 40}
    assert checker.check("pay", {"amount": "400"}, parameters=schema).outcome == "denied"


def test_an_unknown_tool_is_named_to_the_model():
    result = Checker([Refund, WEATHER]).check("wire", "{}")
    assert (result.outcome, result.arguments) == ("invalid", None)
    assert result.faults == [Fault("name", "", 'there is no such tool; the tools are: Refund, get_weather; got "wire"')]


@pytest.mark.parametrize("policy", [{"max_retries": 0}, {"max_retries": 0, "on_exhausted": "passthrough"}])
def test_a_call_with_a_fault_has_feedback_and_no_arguments_whatever_the_cap(policy):
    result = Checker([WEATHER | {"policy": policy}]).check("get_weather", {"city": "Oslo"})
    assert (result.outcome, result.arguments, result.arguments_json) == ("invalid", None, None)
    assert "/days: is required" in result.feedback


def test_in_shadow_the_arguments_are_as_sent():
    result = Checker([WEATHER | {"policy": {"mode": "shadow"}}]).check("get_weather", {"city": "Oslo"})
    assert (result.outcome, result.arguments) == ("invalid", {"city": "Oslo"})


@pytest.mark.parametrize("path", [EXAMPLES, str(EXAMPLES / "get_weather.yaml")])
def test_tools_may_come_from_files(path):
    assert Checker([path]).check("get_weather", '{"location": "Oslo", "unit": "Celsius",}').outcome == "repaired"


FOUND = json.dumps({"order": "A-17", "total": 40})
SAID = {"role": "user", "content": "Refund my order."}
CHAT_TURN = {
    "role": "assistant",
    "tool_calls": [{"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}],
}
RESPONSES_CALL = {"type": "function_call", "call_id": "1", "name": "find", "arguments": "{}"}
BLOCK = {"type": "tool_use", "id": "1", "name": "find", "input": {}}
RESULT_BLOCK = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": FOUND}]}
HISTORIES = {
    "chat": [SAID, CHAT_TURN, {"role": "tool", "tool_call_id": "1", "content": FOUND}],
    "chat objects": [
        SAID,
        openai.types.chat.ChatCompletionMessage(**CHAT_TURN),
        {"role": "tool", "tool_call_id": "1", "content": FOUND},
    ],
    "responses": [
        SAID,
        openai.types.responses.ResponseFunctionToolCall(**RESPONSES_CALL),
        {"type": "function_call_output", "call_id": "1", "output": FOUND},
    ],
    "messages": [SAID, {"role": "assistant", "content": [anthropic.types.ToolUseBlock(**BLOCK)]}, RESULT_BLOCK],
}


@pytest.mark.parametrize("form", HISTORIES)
def test_rules_read_the_messages_of_any_api(form):
    def outcome(amount, **policy):
        checker = Checker([Refund, {"name": "Refund", "policy": policy}])
        return checker.check("Refund", {"order": "A-17", "amount": amount}, messages=iter(HISTORIES[form])).outcome

    within_total = [{"check": 'calls.exists(c, c.name == "find" && args.amount <= c.result.total)'}]
    assert [outcome(amount, rules=within_total) for amount in (40, 41)] == ["valid", "invalid"]
    # A result is not the user's word, though Messages puts it in the user's turn.
    assert [outcome(40, fields={"order": {"grounded": [role]}}) for role in ("tool", "user")] == ["valid", "invalid"]


@pytest.mark.parametrize(
    "messages",
    [["Refund it."], [{"type": "human", "content": "Hi"}], [HISTORIES["chat"][1], RESPONSES_CALL]],
    ids=["text", "of a framework", "of two APIs"],
)
def test_messages_that_would_be_passed_over_are_refused(messages):
    checker = Checker([{"name": "pay", "policy": {"rules": [{"check": "size(calls) < 2"}]}}])
    with pytest.raises(TypeError, match="messages"):
        checker.check("pay", "{}", messages=messages)


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda: Checker(Refund), TypeError, "in brackets"),
        (lambda: Checker([print]), TypeError, "builtin_function"),
        (lambda: Checker([Path("nowhere.yaml")]), ValueError, "nowhere.yaml"),
        (lambda: Checker([{"name": "f", "policy": {"rules": [{"check": "args.a >"}]}}]), ValueError, "rules.0"),
        (lambda: Checker([Refund, WEATHER | {"name": "Refund"}]), ValueError, "defined twice"),
        (lambda: Checker([Refund, {"name": "Refund", "policy": {"fields": {"sum": {}}}}]), ValueError, "sum"),
        (lambda: Checker([Refund, {"name": "Refund", "parameters": Stay}]), ValueError, "defined twice"),
        (lambda: Checker([Refund], language="no"), ValueError, "language"),
        (lambda: Checker([Refund], max_retries=1), TypeError, "unknown setting 'max_retries'"),
        (lambda: Checker([Refund]).check("Refund", None), TypeError, "as text or as a dict"),
    ],
)
def test_bad_input_names_its_cause(make, error, cause):
    with pytest.raises(error, match=cause):
        make()


def test_a_pattern_that_runs_away_ends_as_a_fault():
    runaway = {"name": "f", "parameters": {"properties": {"v": {"type": "string", "pattern": "^(a|aa)+$"}}}}
    result = Checker([runaway]).check("f", {"v": "a" * 80 + "!"})
    assert [fault.message for fault in result.faults] == ["too costly to check; send shorter or simpler values"]


def test_threads_may_share_a_checker():
    checker = Checker([Refund])
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(
            lambda n: checker.check("Refund", {"order": "A", "amount": str(n)}).arguments, range(400, 600)
        )
    assert list(results) == [{"order": "A", "amount": n} if n <= 500 else None for n in range(400, 600)]


def test_the_validators_are_the_users_own_functions_at_any_depth():
    @dataclass
    class Address:
        town: str

        def __post_init__(self):
            pass

    class Plain(BaseModel):
        site: HttpUrl
        day: date
        file: Path
        type: str = Field(pattern="a")
        _cache: dict = PrivateAttr(default_factory=dict)

        @field_serializer("day")
        def as_text(self, day):
            return str(day)

    class Order(Plain):
        default: list[Refund]
        code: Annotated[str, AfterValidator(str.strip)]
        address: Address
        count: Annotated[int, Predicate(bool)]

        def model_post_init(self, context):
            pass

    assert tool_of_class(Plain, {}).validators == []
    own = {"bool", "Refund.within_the_limit", "str.strip", "Address.__post_init__", "Order.model_post_init"}
    assert set(tool_of_class(Order, {}).validators) == own


def test_a_wrapped_client_has_each_setting_that_needs_no_server():
    assert AppSettings.model_fields.keys() - WrapSettings.__optional_keys__ == {
        "upstream",
        "upstream_timeout",
        "journal",
        "approval_wait",
        "approval_expiry",
        "approval_webhook",
    }
