"""Which changes to the files are taken up, and when."""

import sys

import pytest

from proxy.config.loading import load_configuration
from proxy.config.reloading import Reloader
from tests.support.deployment import mount, save
from tests.support.tools import CLOCK, WEATHER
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
