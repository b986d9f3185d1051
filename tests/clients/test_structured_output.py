"""Real libraries ask for a typed answer, and get it though the model slips."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path
from typing import Literal

import anthropic
import instructor
import openai
import pydantic_ai
import pytest
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.support.script import Says
from tests.support.server import needs

HERE = Path(__file__).parent
KEY, ASKED = "sk-test-key", [{"role": "user", "content": "File a ticket for the leak."}]
RIGHT = '{"title": "Leak", "priority": "low"}'
SLIPS = {
    "fence": [f"```json\n{RIGHT}\n```"],
    "case": [RIGHT.replace("low", "Low")],
    "trailing comma": [RIGHT.replace("}", ",}")],
    "missing field": ['{"title": "Leak"}', RIGHT],
}


class Ticket(BaseModel):
    title: str
    priority: Literal["low", "high"]


def _openai(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0)


def chat_parse(url):
    return (
        _openai(url).chat.completions.parse(model="m", messages=ASKED, response_format=Ticket).choices[0].message.parsed
    )


def responses_parse(url):
    return _openai(url).responses.parse(model="m", input=ASKED, text_format=Ticket).output_parsed


def messages_parse(url):
    messages = anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0).messages
    return messages.parse(model="m", max_tokens=1000, messages=ASKED, output_format=Ticket).parsed_output


def langchain(url, **options):
    model = ChatOpenAI(model="m", base_url=f"{url}/v1", api_key=KEY, max_retries=0)
    return model.with_structured_output(Ticket, **options).invoke(ASKED)


def langchain_with_a_forced_tool(url):
    return langchain(url, method="function_calling")


def instructor_with_a_forced_tool(url, **options):
    client = instructor.from_openai(_openai(url), **options)
    return client.chat.completions.create(model="m", messages=list(ASKED), response_model=Ticket, max_retries=0)


def instructor_with_a_schema(url):
    return instructor_with_a_forced_tool(url, mode=instructor.Mode.JSON_SCHEMA)


def pydantic_ai_native_output(url):
    async def run():
        model = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(base_url=f"{url}/v1", api_key=KEY))
        agent = pydantic_ai.Agent(model, output_type=pydantic_ai.NativeOutput(Ticket), retries=0)
        return (await agent.run(ASKED[0]["content"])).output

    return asyncio.run(run())


def vercel_object_output(url):
    needs(shutil.which("node") and (HERE / "node_modules").exists(), "Node.js, and `npm ci` in tests/clients")
    output = subprocess.run(["node", HERE / "vercel-object.mjs", url], stdout=subprocess.PIPE, check=True, timeout=120)
    return Ticket(**json.loads(output.stdout.splitlines()[-1]))


LIBRARIES = (
    chat_parse,
    responses_parse,
    messages_parse,
    langchain,
    langchain_with_a_forced_tool,
    instructor_with_a_forced_tool,
    instructor_with_a_schema,
    pydantic_ai_native_output,
    vercel_object_output,
)


@pytest.mark.parametrize("replies", SLIPS.values(), ids=SLIPS)
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_typed_answer(app, provider, library, replies):
    provider.play(*map(Says, replies))
    assert library(app.url).model_dump() == json.loads(RIGHT)
    assert len(provider.requests) == len(replies)
    assert app.journal(1)[0]["outcome"] == ("repaired" if len(replies) == 1 else "reprompted")
