"""Has a wrapped client run the loop. Set OPENAI_API_KEY, and OPENAI_BASE_URL for another provider.

python wrap_a_client.py MODEL
"""

import sys

import openai
from pydantic import BaseModel, model_validator

import toolmend


class BookRoom(BaseModel):
    """Book a meeting room, in whole hours."""

    room: str
    start: int
    end: int

    @model_validator(mode="after")
    def ends_after_it_starts(self) -> "BookRoom":
        if self.end <= self.start:
            raise ValueError("end must be after start; use the 24-hour clock")
        return self


def show(result: toolmend.Result) -> None:
    print(f"{result.name}: {result.outcome} after {result.attempts} attempts")


tools = [openai.pydantic_function_tool(BookRoom)]
client = toolmend.wrap(openai.OpenAI(), tools=tools, on_call=show)
reply = client.chat.completions.create(
    model=sys.argv[1],
    messages=[{"role": "user", "content": "Book the Blue room from 11 to 1."}],
    tools=tools,
)
message = reply.choices[0].message
for call in message.tool_calls or ():
    print(BookRoom.model_validate_json(call.function.arguments))
if message.content:
    print(message.content)
