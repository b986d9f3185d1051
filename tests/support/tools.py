"""Tools that many tests offer, and calls to them."""

from tests.support.script import call


def tool(name, /, required=(), closed=False, **properties):
    """A property may be given as the name of its type."""
    fields = {key: {"type": value} if isinstance(value, str) else value for key, value in properties.items()}
    parameters = {"type": "object", "properties": fields, "required": list(required)}
    return {"name": name, "parameters": parameters | ({"additionalProperties": False} if closed else {})}


WEATHER = tool("get_weather", ["city", "days"], city="string", days={"type": "integer", "minimum": 1, "maximum": 7})
CLOCK = tool("get_time", ["zone"], zone="string")

GOOD = call("get_weather", city="Oslo", days=3)
SLOPPY = call("get_weather", city="Oslo", days="3")
BAD = call("get_weather", city="Oslo", days="soon")
ALSO_GOOD = call("get_weather", city="Lima", days=1)
OSLO = ("get_weather", {"city": "Oslo", "days": 3})
NOT_DONE = "Note: this action was not carried out."
REPHRASE = "I couldn't work out a valid way to do that. Could you rephrase your request or add some detail?"


def chat_request(*tools, **fields):
    offers = [{"type": "function", "function": offered} for offered in tools or [WEATHER]]
    return {"model": "m", "messages": [{"role": "user", "content": "Please help."}], "tools": offers} | fields


TICKET = tool("Ticket", ["title", "priority"], title="string", priority={"enum": ["low", "high"]})


def asking_for(api, schema):
    """The fields with which a request asks for an answer called Ticket. With no schema, for any JSON."""
    if api == "ollama":
        return {"format": schema | {"title": "Ticket"} if schema else "json"}
    if api == "gemini":
        config = {"responseJsonSchema": schema | {"title": "Ticket"}} if schema else {}
        return {"generationConfig": {"responseMimeType": "application/json"} | config}
    if api == "messages":
        return {"output_config": {"format": {"type": "json_schema", "schema": (schema or {}) | {"title": "Ticket"}}}}
    named = {"name": "Ticket", "schema": schema}
    if api == "responses":
        return {"text": {"format": {"type": "json_schema", **named} if schema else {"type": "json_object"}}}
    return {"response_format": {"type": "json_schema", "json_schema": named} if schema else {"type": "json_object"}}
