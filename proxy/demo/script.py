"""The demo's tools, and what its scripted model says."""

import copy
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


def tool_of(name: str, description: str, required: list[str], **properties: Any) -> dict[str, Any]:
    parameters = {"type": "object", "required": required, "properties": properties}
    return {"name": name, "description": description, "parameters": parameters}


TOOLS = [
    tool_of(
        "get_weather",
        "Get the forecast for a city.",
        ["city", "days"],
        city={"type": "string", "description": "The city's name, in English."},
        days={"type": "integer", "minimum": 1, "maximum": 7, "description": "How many days ahead."},
        unit={"enum": ["celsius", "fahrenheit"]},
    ),
    tool_of(
        "create_ticket",
        "Open a support ticket.",
        ["title", "priority"],
        title={"type": "string", "description": "One line on what is wrong."},
        priority={"enum": ["low", "medium", "high"], "description": "How soon it needs attention."},
        labels={"type": "array", "items": {"type": "string"}},
    ),
    tool_of(
        "send_payment",
        "Pay money to an account.",
        ["account", "amount"],
        account={"type": "string", "description": "The payee's account number."},
        amount={"type": "number", "exclusiveMinimum": 0, "description": "The amount, in euros."},
    ),
]
# Halfway through the day, the app describes a field. Only its requests say so.
EARLIER_TOOLS = copy.deepcopy(TOOLS)
del EARLIER_TOOLS[0]["parameters"]["properties"]["days"]["description"]
POLICIES = {"send_payment": {"fields": {"amount": {"critical": True}}}}


@dataclass(frozen=True)
class Scene:
    """The model sends each of `arguments` in turn, and the last one from then on."""

    tool: str
    arguments: tuple[str, ...]
    model: str = "small-model"
    retry_tool: str | None = None
    """The tool that it turns to when it is asked again."""
    retry_words: str | None = None
    """What it says in place of a second call."""
    past_call: tuple[str, str, str] | None = None
    """The name, arguments and result of a call in the request's history."""
    answer_schema: dict[str, Any] | None = None
    """If set, the request asks for an answer, and `arguments` are the replies' texts."""
    words: str | None = None
    """What it says in place of its first call."""
    status: int = 200


TOUR = (
    Scene("get_weather", ('{"City": "Oslo", "days": "3", "unit": "Celsius",}',)),
    Scene("get_weather", ('{"city": "Oslo", "days": "a week"}', '{"city": "Oslo", "days": 7}')),
    Scene("send_payment", ('{"account": "NO93", "amount": "1,250"}',)),
)

_CITIES = ("Oslo", "Lima", "Chengdu", "Nairobi", "Porto")
_TITLES = ("Login fails", "打印机没有反应", "Invoice is wrong", "Export times out")


def traffic(count: int, chance: random.Random) -> Iterator[Scene]:
    for _ in range(count):
        model, slip_rate = chance.choice((("small-model", 0.45), ("large-model", 0.12)))
        tool, good, slips = chance.choices(_calls(chance), (5, 4, 1))[0]
        yield Scene(tool, chance.choice(slips) if chance.random() < slip_rate else (good,), model)


def mishaps(hour: int) -> list[Scene]:
    """Turns with no call, and calls that came to nothing. Each comes round every few hours."""
    oslo = '{"city": "Oslo", "days": 3}'
    scenes = [
        *(
            Scene("get_weather", (oslo,), model, words="It is sunny in Oslo.")
            for model in ("small-model", "large-model")
        ),
        Scene("get_weather", (oslo,), words="Let me check the forecast for you."),
        Scene("get_weather", (oslo,), words=""),
        Scene("get_weather", (oslo,), words="", retry_words=" "),
        Scene("get_weather", (oslo,), past_call=("get_weather", oslo, "Error: the service is down.")),
        Scene("get_weather", (oslo,), "large-model", status=429),
        Scene("get_weather", (oslo,), words="Which city do you mean?"),
    ]
    return scenes[hour % 4 :: 4]


def _calls(chance: random.Random) -> list[tuple[str, str, list[tuple[str, ...]]]]:
    """For each tool, a good call and the ways of getting it wrong."""
    city, title, days = chance.choice(_CITIES), chance.choice(_TITLES), chance.randint(1, 7)
    weather = f'{{"city": "{city}", "days": {days}}}'
    ticket = f'{{"title": "{title}", "priority": "medium"}}'
    payment = f'{{"account": "NO93", "amount": {days * 40}.50}}'
    weather_slips: list[tuple[str, ...]] = [
        (f'{{"city": "{city}", "days": "{days}"}}',),
        (f"{{'city': '{city}', 'days': {days}, 'unit': 'Celsius'}}",),
        (f'{{"city": "{city}"}}', weather),
        (weather.replace('"city"', '"location"'), weather),
    ]
    ticket_slips: list[tuple[str, ...]] = [
        *[(ticket.replace("medium", "中"), ticket)] * 2,
        (ticket.replace("medium", "High").replace("}", ', "labels": "billing"}'),),
    ]
    payment_slips: list[tuple[str, ...]] = [
        (f'{{"account": "NO93", "amount": "{days * 40}.50"}}', payment),
        ('{"account": "NO93", "amount": "1,250"}',),
    ]
    return [
        ("get_weather", weather, weather_slips),
        ("create_ticket", ticket, ticket_slips),
        ("send_payment", payment, payment_slips),
    ]
