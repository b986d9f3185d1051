"""A team's day on two replicas with PostgreSQL, under steady traffic."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import openai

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


@contextmanager
def steady_traffic(clients):
    """Gives the list of what each request got. A request that fails raises at the end; none is retried."""
    stop, got = threading.Event(), []

    def keep_asking(client, stream):
        while not stop.wait(0.05):
            got.append(days_from(client, stream=stream))

    with ThreadPoolExecutor(2 * len(clients)) as pool:
        callers = [pool.submit(keep_asking, client, stream) for client in clients for stream in (False, True)]
        try:
            yield got
        finally:
            stop.set()
    for caller in callers:
        caller.result()


def test_check_sync_shadow_enforce_a_bad_file_the_kill_switch_and_a_rollback(start, provider, postgres, tmp_path):
    mounted, tools = tmp_path / "config-map", tmp_path / "tools"
    config = mounted / "toolmend.yaml"
    provider.improvise = lambda request: Says(call("get_weather", city="Oslo", days=AS_WRITTEN))

    def deploy(mode):
        mount(mounted, {config.name: CONFIG.format(upstream=provider.url, mode=mode)})

    def run(token, replica, *arguments):
        done = toolmend(*arguments, "--server", replica.url, TOOLMEND_ADMIN_TOKEN=SECRETS[token])
        assert done.returncode == 0, done.stderr
        return done.stdout

    def everywhere(days):
        eventually(lambda: all(days_from(client) == days for client in clients for _ in range(3)))

    def each_worker_logs(message, times):
        eventually(lambda: [len(each.log_lines(message=message)) for each in (one, two)] == [times, 2 * times], 90)

    def ask(path):
        return two.http.get(f"/admin/{path}", headers=bearer(SECRETS["SHOP_CI"])).json()["data"]

    deploy("shadow")
    assert toolmend("config", "check", config, **SECRETS).returncode == 0
    flags = ("--config", config, "--database", postgres.new_database())
    one, two = (start(*flags, "--workers", workers, wait=False, **SECRETS) for workers in (1, 2))
    each_worker_logs("ready", 1)
    for replica in (one, two):
        replica.wait_until_ready()
    clients = [openai.OpenAI(base_url=f"{r.url}/apps/shop/v1", api_key="shop-key", max_retries=0) for r in (one, two)]

    with steady_traffic(clients) as got:
        # In shadow mode the synced policy changes no reply, and the journal shows what it would do.
        save(tools / "weather.yaml", weather(soon=3))
        assert "1 created" in run("SHOP_CI", one, "tools", "sync", tools, "--app", "shop", "--prune")
        eventually(lambda: ask("calls?mode=shadow&outcome=repaired"))
        assert set(got) == {AS_WRITTEN}

        deploy("enforce")
        each_worker_logs("reloaded", 1)
        everywhere(3)

        deploy("enforec")
        assert toolmend("config", "check", config, **SECRETS).returncode == 2
        each_worker_logs("reload refused; nothing changed", 1)
        assert "apps.shop: mode" in one.log_lines(level="error")[0]["cause"]
        everywhere(3)

        # A wrong policy goes out, and insists on being enforced.
        save(tools / "weather.yaml", weather(soon=7, mode="enforce"))
        assert "1 updated" in run("SHOP_CI", two, "tools", "sync", tools, "--app", "shop")
        everywhere(7)
        run("ADMIN_TOKEN", one, "apps", "set", "shop", "mode=off")
        everywhere(AS_WRITTEN)

        # Neither a mended file nor SIGHUP undoes the kill switch.
        deploy("enforce")
        each_worker_logs("reloaded", 2)
        for replica in (one, two):
            replica.process.send_signal(signal.SIGHUP)
        each_worker_logs("reloaded", 3)
        everywhere(AS_WRITTEN)

        run("ADMIN_TOKEN", two, "tools", "rollback", "get_weather", 1, "--app", "shop")
        run("ADMIN_TOKEN", two, "apps", "set", "shop", "--unset", "mode")
        everywhere(3)

    assert set(got) == {AS_WRITTEN, 3, 7}
    assert {request.headers["authorization"] for request in provider.requests} == {"Bearer held-key"}
    assert {sample.labels["status"] for r in (one, two) for sample in r.samples("toolmend_requests_total")} == {"200"}
    assert [version["author"] for version in ask("tools/get_weather/versions?app=shop")] == ["ci", "ci", "admin"]
