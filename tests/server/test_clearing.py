"""What a worker makes sure of before it acts on a yes."""

import asyncio
from contextlib import closing

import pytest
from aiohttp import web

from proxy.server.clearing import Clearing
from tests.support.money import LARGE, SCHEMALESS, YES, paid, pay
from tests.support.shop import LIMIT, policy, refund
from tool_registry.editor import Editor
from tool_registry.forms import read_tool
from tool_registry.registry import Registry
from tool_registry.storage.database import Database


def write(database, document):
    """As another replica would."""
    Editor(Registry(database), "ann", lambda version: None).put_tools("default", [read_tool(document)])


@pytest.mark.parametrize("meanwhile", ["nothing", "a new rule", "the database is lost"])
def test_the_tools_count_as_the_same_only_if_the_database_says_so(tmp_path, meanwhile):
    async def has_the_same_tools(registry, app):
        return await Clearing(registry, None, None).has_the_same_tools(app)

    with closing(Database(f"sqlite:///{tmp_path}/tools.db")) as database:
        database.migrate()
        write(database, policy(LARGE))
        registry = Registry(database)
        registry.refresh()
        app = registry.app("default")
        if meanwhile == "a new rule":
            write(database, policy(LARGE, LIMIT))
        elif meanwhile == "the database is lost":
            (tmp_path / "tools.db").unlink()
        assert asyncio.run(has_the_same_tools(registry, app)) is (meanwhile == "nothing")


def test_a_services_answer_is_read_whole(app, chat, provider, service):
    async def in_two_pieces(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"I won't say ")
        await asyncio.sleep(0.1)
        await response.write(b'{"ok": true}')
        return response

    app.register(SCHEMALESS, checks=[{"url": service.url}])
    service.play(YES, in_two_pieces)
    seen = [pay(chat, provider, refund(40)) for _ in range(2)]
    assert [(paid(one), one.outcome) for one in seen] == [([40], None), ([], "denied")]
