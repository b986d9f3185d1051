"""The config file, with its variables, keys and removed settings, and `toolmend config check`."""

import json

import pytest

from proxy.config.loading import load_configuration
from tests.support.deployment import save
from tests.support.server import toolmend
from tests.support.tools import WEATHER
from tool_registry.errors import InvalidDocument

UPSTREAM = "http://127.0.0.1:9/v1"
SECRET = "hunter-two"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", SECRET)
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.delenv("ABSENT", raising=False)
    return lambda document, **flags: load_configuration({"config": save(tmp_path / "c.yaml", document), **flags})


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("${SECRET}", SECRET),
        ("a-${SECRET}-${SECRET}", f"a-{SECRET}-{SECRET}"),
        ("$${SECRET}", "${SECRET}"),
        ("$SECRET$$", "$SECRET$$"),
        ("${ABSENT:-other}", "other"),
        ("${SECRET:-other}", SECRET),
    ],
)
def test_a_name_is_expanded_unless_it_is_escaped(load, written, read):
    assert load(f"admin_token: {written}").settings.admin_token == read


def test_a_value_stays_text_and_is_not_expanded_again(load, monkeypatch):
    monkeypatch.setenv("ODD", "${SECRET}: [#")
    assert load("admin_token: ${ODD}").settings.admin_token == "${SECRET}: [#"


@pytest.mark.parametrize("written", ["${ABSENT}", "${EMPTY}", "${SECRET", "${SECRET:?}", "${}"])
def test_what_cannot_be_expanded_never_becomes_the_token(load, written):
    with pytest.raises(InvalidDocument, match=r"c\.yaml: admin_token: .*\$\$\{"):
        load({"admin_token": written})


def test_tools_and_templates_keep_their_dollars(load):
    tool = WEATHER | {"description": "${ABSENT}", "policy": {"rules": [{"check": "args.city != '${ABSENT}'"}]}}
    own = {"tools": [tool], "feedback-template": "${ABSENT}{errors}", "exhausted_message": "${ABSENT}"}
    loaded = load(own | {"apps": {"shop": own}})
    for app in loaded.declared.values():
        assert app.tools["get_weather"].tool.document() == tool
        settings = loaded.settings.of_app(app.settings)
        assert (settings.feedback_template, settings.exhausted_message) == ("${ABSENT}{errors}", "${ABSENT}")


def test_numbers_and_tool_paths_can_come_from_variables(load, monkeypatch, tmp_path):
    monkeypatch.setenv("RETRIES", "4")
    file = save(tmp_path / SECRET / "weather.json", WEATHER)
    loaded = load({"apps": {"shop": {"max_retries": "${RETRIES}", "tools": "${SECRET}"}}})
    shop = loaded.declared["shop"]
    assert (shop.settings, shop.tools["get_weather"].file) == ({"max_retries": 4}, str(file))
    assert loaded.settings.of_app(shop.settings).model_fields_set == {"max_retries"}


@pytest.mark.parametrize(
    "document",
    [
        {"upstream": "http://127.0.0.1:${SECRET}"},
        {"upstream": "http://[${SECRET}]"},
        {"port": "${SECRET}"},
        {"database": "${SECRET}"},
        {"tools": ["${SECRET}"]},
        {"upstream_key": "${SECRET}"},
        {"apps": {"shop": {"mode": "${SECRET}"}}},
        {"apps": {"shop": {"client_key": "${SECRET}"}}},
        {"apps": {"shop": {"client_keys": ["${SECRET} x"]}}},
        {"apps": {"shop": {"admin_tokens": ["${SECRET}"]}}},
        {"admin_token": "${SECRET}", "apps": {"shop": {"admin_tokens": {"ci": "${SECRET}"}}}},
    ],
    ids=json.dumps,
)
def test_no_error_quotes_what_a_name_stands_for(load, document):
    with pytest.raises(InvalidDocument) as refusal:
        load(document)
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    ("app", "flags", "reason"),
    [
        ({"upstream_key": "k"}, {"upstream": UPSTREAM}, "needs an `upstream` in this file"),
        ({"upstream_key": "k", "upstream": UPSTREAM}, {"host": "0.0.0.0"}, "needs `client_keys`"),
        ({"client_keys": []}, {}, "at least one key"),
        ({"client_keys": None}, {}, "at least one key"),
    ],
)
def test_keys_that_would_not_protect_are_refused(load, app, flags, reason):
    with pytest.raises(InvalidDocument, match=rf"apps\.shop.*{reason}"):
        load({"apps": {"shop": app}}, **flags)


def test_a_held_key_keeps_the_upstream_of_the_file_against_a_flag(load):
    apps = {"held": {"upstream_key": "${SECRET}\n"}, "plain": {}}
    loaded = load({"upstream": UPSTREAM, "apps": apps}, upstream="http://127.0.0.1:10/v1")
    upstreams = [loaded.settings.of_app(loaded.declared[name].settings).upstream for name in apps]
    assert upstreams == [UPSTREAM, "http://127.0.0.1:10/v1"]
    assert loaded.declared["held"].keys.upstream_key == SECRET
    assert SECRET not in repr(loaded)


def test_config_check_reads_what_serve_would_and_opens_no_database(tmp_path):
    shop = {"upstream": UPSTREAM, "upstream_key": "${KEY}", "tools": [WEATHER], "mode": "shadow"}
    config = save(tmp_path / "c.yaml", {"apps": {"shop": shop}})
    good = toolmend("config", "check", config, "--json", cwd=tmp_path, KEY=SECRET)
    summary = {"name": "shop", "mode": "shadow", "tools": ["get_weather"], "keys": ["upstream_key"]}
    assert (good.returncode, json.loads(good.stdout)["data"][1]) == (0, summary)
    exposed = toolmend("config", "check", "--config", config, "--host", "0.0.0.0", cwd=tmp_path, KEY=SECRET)
    assert (exposed.returncode, "needs `client_keys`" in exposed.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == [config]


def test_an_unset_name_stops_the_start(tmp_path):
    config = save(tmp_path / "c.yaml", "admin_token: ${NO_SUCH_TOKEN}")
    stopped = toolmend("serve", "--config", config, "--upstream", UPSTREAM, cwd=tmp_path)
    assert (stopped.returncode, "NO_SUCH_TOKEN is unset" in stopped.stderr) == (2, True)


@pytest.mark.parametrize(
    ("document", "flags", "place"),
    [
        ({"follow-up": False}, {}, "c.yaml: follow_up"),
        ({"apps": {"shop": {"recover_calls": "eager"}}}, {}, "apps.shop: recover_calls"),
        ({}, {"recover_calls": "eager"}, "--recover-calls"),
    ],
)
def test_a_removed_setting_names_its_upgrade_step(load, document, flags, place):
    with pytest.raises(InvalidDocument, match=f"{place}: .*removed in 0.3.0; delete"):
        load(document, **flags)


@pytest.mark.parametrize(("flags", "variables"), [(["--no-follow-up"], {}), ([], {"TOOLMEND_FOLLOW_UP": "false"})])
def test_so_does_a_removed_flag_or_variable(flags, variables, tmp_path):
    result = toolmend("serve", "--upstream", UPSTREAM, *flags, cwd=tmp_path, **variables)
    assert (result.returncode, "removed in 0.3.0; delete it" in result.stderr) == (2, True)


def test_a_flag_beats_a_variable_which_beats_the_file(saved, monkeypatch):
    config = saved("max-retries: 3\nlanguage: zh\nmode: off", "config.yaml")
    monkeypatch.setenv("TOOLMEND_MAX_RETRIES", "4")
    monkeypatch.setenv("TOOLMEND_MODE", "shadow")
    monkeypatch.setenv("TOOLMEND_PORT", "tcp://10.0.0.1:80")
    settings = load_configuration({"config": config, "max_retries": "5"}).settings
    assert (settings.max_retries, settings.mode, settings.language, settings.port) == (5, "shadow", "zh", 8787)


@pytest.mark.parametrize(
    ("text", "place"),
    [("retries: 3", "retries"), ("apps: {a: {mode: on}}", "apps.a.*mode"), ("tools: [absent.yaml]", "absent.yaml")],
)
def test_a_bad_config_is_refused_with_its_place(saved, text, place):
    with pytest.raises(InvalidDocument, match=rf"config\.yaml.*{place}"):
        load_configuration({"config": saved(text, "config.yaml")})
