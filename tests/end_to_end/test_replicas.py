"""An operator's changes reach every worker of two replicas with PostgreSQL, and no request fails meanwhile."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import openai
import pytest

from tests.support.deployment import bearer, mount, save
from tests.support.script import Says, call
from tests.support.server import eventually, toolmend
from tests.support.tools import WEATHER, chat_request

SECRETS = {"ADMIN_TOKEN": "operator", "SHOP_CI": "pipeline", "SHOP_KEY": "shop-key", "OPENAI_API_KEY": "held-key"}
CONFIG = """
admin_token: ${{ADMIN_TOKEN}}
apps:
  shop:
    upstream: {upstream}
    mode: {mode}
    admin_tokens: {{ci: "${{SHOP_CI}}"}}
    client_keys: ["${{SHOP_KEY}}"]
    upstream_key: "${{OPENAI_API_KEY}}"
"""
AS_WRITTEN = "soon"


def weather(*, soon, **policy):
    """What the model's "soon" becomes shows which version was in force."""
    return WEATHER | {"policy": {"fields": {"days": {"value_aliases": {AS_WRITTEN: soon}}}, **policy}}


def days_from(client, *, stream=False):
    if stream:
        with client.chat.completions.stream(**chat_request()) as events:
            completion = events.get_final_completion()
    else:
        completion = client.chat.completions.create(**chat_request())
    (made,) = completion.choices[0].message.tool_calls
    return json.loads(made.function.arguments)["days"]


def deploy(folder, upstream, mode):
    mount(folder, {"toolmend.yaml": CONFIG.format(upstream=upstream, mode=mode)})
    return folder / "toolmend.yaml"


class Replicas:
    """The first has one worker, and the second two."""

    def __init__(self, start, provider, database, folder, mode):
        self.provider, self.folder, self.got = provider, folder, []
        flags = ("--config", self.deploy(mode), "--database", database)
        self.one, self.two = self.both = [start(*flags, "--workers", count, wait=False, **SECRETS) for count in (1, 2)]
        self.each_worker_logs("ready", 1)
        for replica in self.both:
            replica.wait_until_ready()
        self.clients = [
            openai.OpenAI(base_url=f"{replica.url}/apps/shop/v1", api_key="shop-key", max_retries=0)
            for replica in self.both
        ]

    def deploy(self, mode):
        return deploy(self.folder / "config-map", self.provider.url, mode)

    def run(self, token, replica, *arguments):
        done = toolmend(*arguments, "--server", replica.url, TOOLMEND_ADMIN_TOKEN=SECRETS[token])
        assert done.returncode == 0, done.stderr
        return done.stdout

    def sync(self, replica, document):
        tools = save(self.folder / "tools" / "weather.yaml", document).parent
        return self.run("SHOP_CI", replica, "tools", "sync", tools, "--app", "shop", "--prune")

    def ask(self, path):
        return self.two.http.get(f"/admin/{path}", headers=bearer(SECRETS["SHOP_CI"])).json()["data"]

    def each_worker_logs(self, message, times):
        eventually(lambda: [len(each.log_lines(message=message)) for each in self.both] == [times, 2 * times], 90)

    def all_give(self, days):
        eventually(lambda: all(days_from(client) == days for client in self.clients for _ in range(3)))
        eventually(lambda: days in self.got)

    @contextmanager
    def steady_traffic(self):
        """Adds what each request got to `got`. A request that fails raises at the end; none is retried."""
        stop = threading.Event()

        def keep_asking(client, stream):
            while not stop.wait(0.05):
                self.got.append(days_from(client, stream=stream))

        with ThreadPoolExecutor(2 * len(self.clients)) as pool:
            callers = [pool.submit(keep_asking, client, stream) for client in self.clients for stream in (False, True)]
            try:
                eventually(lambda: self.got)
                yield
            finally:
                stop.set()
        for caller in callers:
            caller.result()
        assert {request.headers["authorization"] for request in self.provider.requests} == {"Bearer held-key"}
        samples = [sample for replica in self.both for sample in replica.samples("toolmend_requests_total")]
        assert {sample.labels["status"] for sample in samples} == {"200"}


@pytest.fixture
def replicas_in(start, provider, postgres, tmp_path):
    """Starts the replicas in a mode, with the tool registered if one is given."""
    provider.improvise = lambda request: Says(call("get_weather", city="Oslo", days=AS_WRITTEN))

    def replicas_in(mode, registered=None):
        replicas = Replicas(start, provider, postgres.new_database(), tmp_path, mode)
        if registered:
            replicas.sync(replicas.one, registered)
        return replicas

    return replicas_in


@pytest.mark.parametrize(("mode", "status"), [("shadow", 0), ("enforec", 2)])
def test_config_check_judges_a_mounted_file(provider, tmp_path, mode, status):
    assert toolmend("config", "check", deploy(tmp_path, provider.url, mode), **SECRETS).returncode == status


def test_in_shadow_mode_a_synced_policy_changes_no_reply_and_the_journal_shows_what_it_would_do(replicas_in):
    replicas = replicas_in("shadow")
    with replicas.steady_traffic():
        assert "1 created" in replicas.sync(replicas.one, weather(soon=3))
        eventually(lambda: replicas.ask("calls?mode=shadow&outcome=repaired"))
    assert set(replicas.got) == {AS_WRITTEN}


def test_a_new_file_takes_every_worker_from_shadow_to_enforce(replicas_in):
    replicas = replicas_in("shadow", weather(soon=3))
    with replicas.steady_traffic():
        replicas.deploy("enforce")
        replicas.each_worker_logs("reloaded", 1)
        replicas.all_give(3)
    assert set(replicas.got) == {AS_WRITTEN, 3}


def test_every_worker_refuses_a_bad_file_and_takes_the_mended_one(replicas_in):
    replicas = replicas_in("enforce", weather(soon=3))
    with replicas.steady_traffic():
        replicas.deploy("enforec")
        replicas.each_worker_logs("reload refused; nothing changed", 1)
        assert "apps.shop: mode" in replicas.one.log_lines(level="error")[0]["cause"]
        replicas.all_give(3)
        replicas.deploy("enforce")
        replicas.each_worker_logs("reloaded", 1)
    assert set(replicas.got) == {3}


def test_a_wrong_policy_is_rolled_back_everywhere(replicas_in):
    replicas = replicas_in("enforce", weather(soon=3))
    with replicas.steady_traffic():
        assert "1 updated" in replicas.sync(replicas.two, weather(soon=7))
        replicas.all_give(7)
        replicas.run("ADMIN_TOKEN", replicas.two, "tools", "rollback", "get_weather", 1, "--app", "shop")
        replicas.all_give(3)
    assert set(replicas.got) == {3, 7}
    versions = replicas.ask("tools/get_weather/versions?app=shop")
    assert [version["author"] for version in versions] == ["ci", "ci", "admin"]


def test_the_kill_switch_beats_a_tool_a_new_file_and_sighup_until_it_is_unset(replicas_in):
    replicas = replicas_in("shadow", weather(soon=7, mode="enforce"))
    with replicas.steady_traffic():
        replicas.run("ADMIN_TOKEN", replicas.one, "apps", "set", "shop", "mode=off")
        replicas.all_give(AS_WRITTEN)

        replicas.deploy("enforce")
        replicas.each_worker_logs("reloaded", 1)
        for replica in replicas.both:
            replica.process.send_signal(signal.SIGHUP)
        replicas.each_worker_logs("reloaded", 2)
        replicas.all_give(AS_WRITTEN)

        replicas.run("ADMIN_TOKEN", replicas.two, "apps", "set", "shop", "--unset", "mode")
        replicas.all_give(7)
    assert set(replicas.got) == {7, AS_WRITTEN}
