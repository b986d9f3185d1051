"""A streamed tool loop in each client. Each takes toolmend's URL and the tool's function, and returns the answer."""

import asyncio

import agents
import anthropic
import ollama
import openai
import pydantic_ai
from google import genai
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from tests.support.sdks import APIS

KEY, QUESTION = "sk-test-key", "What is the weather in Oslo and Lima?"


def official_sdk(url, api, get_weather):
    conversation = next(kind for kind in APIS if kind.api == api)(url, stream=True)
    seen = conversation.ask()
    while seen.calls:
        for _, arguments in seen.calls:
            get_weather(**arguments)
        seen = conversation.go_on()
    return seen.text


def anthropic_tool_runner(url, api, get_weather):
    messages = anthropic.Anthropic(base_url=url, api_key=KEY).beta.messages
    history, tools = [{"role": "user", "content": QUESTION}], [anthropic.beta_tool(get_weather)]
    runner = messages.tool_runner(model="m", max_tokens=1000, messages=history, tools=tools, stream=True)
    return runner.until_done().content[0].text


def ollama_sdk(url, api, get_weather):
    client, history = ollama.Client(host=url), [{"role": "user", "content": QUESTION}]
    while True:
        messages = [chunk.message for chunk in client.chat("m", history, tools=[get_weather], stream=True)]
        text, calls = (
            "".join(each.content for each in messages),
            [c for each in messages for c in each.tool_calls or ()],
        )
        if not calls:
            return text
        history.append({"role": "assistant", "content": text, "tool_calls": calls})
        for function in (call.function for call in calls):
            history.append({"role": "tool", "tool_name": function.name, "content": get_weather(**function.arguments)})


def gemini_chat(url, api, get_weather):
    """The SDK runs the calls itself."""
    client = genai.Client(api_key=KEY, http_options={"base_url": url})
    chat = client.chats.create(model="m", config={"tools": [get_weather]})
    parts = [part for chunk in chat.send_message_stream(QUESTION) for part in chunk.parts or ()]
    assert chat.get_history(curated=True) == chat.get_history()
    return "".join(part.text or "" for part in parts if not part.thought)


def agents_sdk(url, api, get_weather, **options):
    async def run():
        kind = agents.OpenAIResponsesModel if api == "responses" else agents.OpenAIChatCompletionsModel
        model = kind("m", openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=KEY))
        agent = agents.Agent(name="forecaster", model=model, tools=[agents.function_tool(get_weather)])
        result = agents.Runner.run_streamed(agent, QUESTION, **options)
        async for _ in result.stream_events():
            pass
        return result.final_output

    return asyncio.run(run())


def agents_sdk_with_stored_state(url, api, get_weather):
    return agents_sdk(url, api, get_weather, auto_previous_response_id=True)


def langchain(url, api, get_weather):
    if api == "messages":
        model = ChatAnthropic(model="m", base_url=url, api_key=KEY, max_tokens=1000, streaming=True)
    elif api == "ollama":
        model = ChatOllama(model="m", base_url=url)
    elif api == "gemini":
        model = ChatGoogleGenerativeAI(model="gemini-3-flash", base_url=url, api_key=KEY, streaming=True)
    else:
        model = ChatOpenAI(
            model="m", base_url=f"{url}/v1", api_key=KEY, streaming=True, use_responses_api=api != "chat"
        )
    return create_agent(model, [get_weather]).invoke({"messages": [("user", QUESTION)]})["messages"][-1].text


def pydantic_ai_agent(url, api, get_weather):
    async def run():
        if api == "messages":
            model = AnthropicModel("m", provider=AnthropicProvider(base_url=url, api_key=KEY))
        else:
            kind = OpenAIResponsesModel if api == "responses" else OpenAIChatModel
            model = kind("m", provider=OpenAIProvider(base_url=f"{url}/v1", api_key=KEY))
        async with pydantic_ai.Agent(model, tools=[get_weather]).run_stream(QUESTION) as result:
            return await result.get_output()

    return asyncio.run(run())
