"""Files that change under a running server."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from proxy.config.loading import load_configuration
from proxy.config.reloading import Reloader
from tests.support.deployment import bearer, mount, save
from tests.support.script import Says
from tests.support.sdks import Chat
from tests.support.server import eventually
from tests.support.tools import CLOCK, GOOD, OSLO, WEATHER
from tool_registry.errors import InvalidDocument


@pytest.fixture
def config(tmp_path):
    save(tmp_path / "tools" / "weather.json", WEATHER)
    return save(tmp_path / "config.yaml", "tools: [tools]")


@pytest.fixture
def reloader(config):
    return Reloader(load_configuration({"config": config}))


def settled(reloader):
    assert reloader.poll() is None, "a file that may still be growing was read"
    return reloader.poll()


def tools_of(configuration):
    return sorted(configuration.declared["default"].tools)


def test_files_that_come_and_go_are_seen_and_others_are_not(reloader, tmp_path):
    save(tmp_path / "tools" / "notes.txt", "hello")
    assert settled(reloader) is None
    save(tmp_path / "tools" / "nested" / "clock.yaml", CLOCK)
    assert tools_of(settled(reloader)) == ["get_time", "get_weather"]
    (tmp_path / "tools" / "weather.json").unlink()
    assert tools_of(settled(reloader)) == ["get_time"]
    assert settled(reloader) is None


def test_a_swapped_config_map_is_seen(tmp_path):
    mount(tmp_path, {"a.json": WEATHER})
    reloader = Reloader(load_configuration({"tools": [tmp_path]}))
    mount(tmp_path, {"a.json": CLOCK})
    assert tools_of(settled(reloader)) == ["get_time"]
    mount(tmp_path, {"b.json": WEATHER})
    assert tools_of(settled(reloader)) == ["get_weather"]


@pytest.mark.parametrize(("text", "reason"), [("mode: [", "not valid YAML"), ("", "is empty"), ("mode: on", "mode")])
def test_a_bad_file_is_reported_once_and_changes_nothing(reloader, config, text, reason):
    before = reloader.current
    save(config, text)
    with pytest.raises(InvalidDocument, match=reason):
        settled(reloader)
    assert (settled(reloader), reloader.current) == (None, before)


def test_a_missing_file_is_read_when_it_arrives(reloader, config):
    save(config, "tools: [late.json]")
    with pytest.raises(InvalidDocument, match=r"late\.json"):
        settled(reloader)
    save(config.with_name("late.json"), CLOCK)
    assert tools_of(settled(reloader)) == ["get_time"]


def test_settings_that_need_a_restart_keep_their_values(reloader, config):
    save(config, {"port": 9, "max_retries": 1})
    loaded = settled(reloader)
    assert (loaded.settings.port, loaded.awaiting_restart) == (8787, ("port",))
    assert loaded.settings.of_app({}).model_dump(exclude_unset=True) == {"max_retries": 1}


def test_a_held_key_is_judged_by_the_address_that_is_bound(config):
    reloader = Reloader(load_configuration({"config": save(config, {"host": "0.0.0.0"})}))
    save(config, {"host": "127.0.0.1", "apps": {"shop": {"upstream": "http://127.0.0.1:9", "upstream_key": "k"}}})
    with pytest.raises(InvalidDocument, match="client_keys"):
        settled(reloader)


@pytest.mark.parametrize("workers", [1, 2])
def test_sighup_reloads_each_worker_and_an_open_stream_goes_on(start, provider, config, workers):
    own = start("--config", config, "--workers", workers)
    eventually(lambda: len(own.log_lines(message="ready")) == workers, 90)
    gate = threading.Event()
    provider.play(Says("Looking.", GOOD, gate=gate))
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(Chat(own.url, stream=True).ask)
        eventually(lambda: provider.requests)
        own.process.send_signal(signal.SIGHUP)
        try:
            eventually(lambda: len(own.log_lines(message="reloaded")) == workers)
        finally:
            gate.set()
        assert asked.result().calls == [OSLO]
    pids = [{line["pid"] for line in own.log_lines(message=message)} for message in ("ready", "reloaded")]
    assert pids[0] == pids[1]


def test_workers_that_replace_dead_ones_start_from_the_last_good_file(start, config):
    own = start("--config", save(config, {"admin_token": "old"}), "--workers", 2)
    eventually(lambda: len(own.log_lines(message="ready")) == 2, 90)
    save(config, {"admin_token": "new", "drain_seconds": 1})
    eventually(lambda: len(own.log_lines(message="a restart is needed", settings=["drain_seconds"])) == 2)
    # The supervisor reads the files when it passes a signal on, so it has the new ones by the next reload.
    own.process.send_signal(signal.SIGHUP)
    eventually(lambda: len(own.log_lines(message="reloaded")) == 4)
    save(config, "admin_token: [")
    for line in own.log_lines(message="ready"):
        os.kill(line["pid"], signal.SIGKILL)
    eventually(lambda: len(own.log_lines(message="ready")) == 4, 90)
    statuses = [own.http.get("/admin/tools", headers=bearer(token)).status_code for token in ("old", "new")]
    assert statuses == [401, 200]
    eventually(lambda: own.metric("toolmend_config_valid") == 0)


GUARDED = "name: refund\npolicy:\n  max_retries: 1\n", "  rules: [{name: cap, check: args.amount < 5, on_fail: deny}]\n"


def rules_of(configuration):
    return [rule.name for rule in configuration.declared["default"].tools["refund"].tool.policy.rules]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says whether a file is open for writing")
def test_a_file_is_not_read_until_its_writer_has_closed_it(tmp_path):
    path = save(tmp_path / "refund.yaml", "".join(GUARDED))
    reloader = Reloader(load_configuration({"tools": [path]}))
    with path.open("w") as file:
        print(GUARDED[0], end="", file=file, flush=True)
        with pytest.raises(InvalidDocument, match="still open for writing"):
            settled(reloader)
        reloader.request()
        assert (reloader.poll(), rules_of(reloader.current)) == (None, ["cap"])
        file.write(GUARDED[1].replace("cap", "new"))
    assert rules_of(reloader.poll()) == ["new"]


def test_where_the_system_cannot_tell_a_rule_is_lost_in_place_only_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr("proxy.config.reloading.is_being_written", lambda path: None)
    path = save(tmp_path / "refund.yaml", "".join(GUARDED))
    reloader = Reloader(load_configuration({"tools": [path]}))
    path.write_text(GUARDED[0])
    with pytest.raises(InvalidDocument, match="deny rule cap"):
        settled(reloader)
    reloader.request()
    assert rules_of(reloader.poll()) == []
