"""Requests, and the fields with which they limit calls, in each API's form."""

import json

from tests.support.tools import CLOCK, WEATHER

_NAMED = {"type": "function", "function": {"name": "get_time"}}
_FLAT = {"type": "function", "name": "get_time"}
CHOICES = {
    "none": {"chat": "none", "responses": "none", "messages": {"type": "none"}},
    "any": {"chat": "required", "responses": "required", "messages": {"type": "any"}},
    "named": {"chat": _NAMED, "responses": _FLAT, "messages": {"type": "tool", "name": "get_time"}},
    "allowed": {
        "chat": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [_NAMED]}},
        "responses": {"type": "allowed_tools", "mode": "auto", "tools": [_FLAT]},
        "messages": {"type": "tool", "name": "get_time"},
    },
}
_MODES = {
    "none": {"mode": "NONE"},
    "any": {"mode": "ANY"},
    "named": {"mode": "ANY", "allowedFunctionNames": ["get_time"]},
    "allowed": {"mode": "VALIDATED", "allowedFunctionNames": ["get_time"]},
}


def request(dialect, **fields):
    return dialect(json.dumps(fields).encode())


def choosing(play, choice):
    if play.api == "gemini":
        return {"tools": (WEATHER, CLOCK), "request": {"toolConfig": {"functionCallingConfig": _MODES[choice]}}}
    return {"tools": (WEATHER, CLOCK), "request": {"tool_choice": CHOICES[choice][play.api]}}


def one_at_a_time(play):
    flag = {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    return {"tools": (WEATHER, CLOCK), "request": flag if play.api == "messages" else {"parallel_tool_calls": False}}
