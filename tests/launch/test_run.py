"""`toolmend run`, with plain commands. The real agents are in tests/agents."""

import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from proxy.config.loading import Configuration
from proxy.config.settings import Settings
from proxy.launch.agents import DUMMY_KEY, Model, agent_of
from proxy.launch.plan import make_plan
from tests.support.script import Says, call
from tests.support.server import COMMAND, environment, toolmend
from tests.support.tools import BAD, GOOD, WEATHER
from tool_registry.apps import App
from tool_registry.errors import InvalidDocument

ASKS = f"""
    import json, os, sys, urllib.request

    def ask():
        tools = [{{"type": "function", "function": {WEATHER!r}}}]
        body = {{"model": "m", "messages": [{{"role": "user", "content": "Go."}}], "tools": tools}}
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode(), {{"content-type": "application/json"}})
        message = json.load(urllib.request.urlopen(request))["choices"][0]["message"]
        print(message["tool_calls"][0]["function"]["arguments"], flush=True)
"""
WAITS = """
    import signal

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    print("ready", flush=True)
    number = signal.sigwait([signal.SIGINT, signal.SIGTERM])
    ask()
    print("pending", len(signal.sigpending()), flush=True)
    sys.exit(number)
"""


def program(source):
    return [sys.executable, "-c", textwrap.dedent(ASKS) + textwrap.dedent(source)]


def test_a_command_gets_mended_calls_and_leaves_nothing_behind(provider, tmp_path):
    provider.play(Says(call("get_weather", city="Lima", days="1")), Says(BAD), Says(GOOD))
    command = program("ask(); ask(); print(sys.stdin.read()); sys.exit(7)")
    result = toolmend(
        "run", "--upstream", provider.url, "--", *command, cwd=tmp_path, stdin="typed", TMPDIR=str(tmp_path)
    )
    first, _, typed = result.stdout.splitlines()
    assert (result.returncode, json.loads(first), typed) == (7, {"city": "Lima", "days": 1}, "typed")
    assert result.stderr.splitlines() == [
        "toolmend: 2 requests, 2 tool calls: 1 repaired, 1 right after a re-prompt.",
        "toolmend: repairs: quoted-number (1).",
        "toolmend: 1 re-prompt cost 110 tokens.",
    ]
    assert list(tmp_path.iterdir()) == []


def test_variables_set_the_proxy_up(provider, tmp_path):
    provider.play(Says(BAD))
    variables = {"OPENAI_BASE_URL": provider.url, "TOOLMEND_MODE": "shadow", "TOOLMEND_DATABASE": "sqlite:///kept.db"}
    result = toolmend("run", "--log", "run.log", *program("ask()"), cwd=tmp_path, **variables)
    assert result.stdout.strip() == BAD.arguments
    assert "outcome=invalid" in (tmp_path / "run.log").read_text()
    assert (tmp_path / "kept.db").exists()


def test_each_api_goes_to_its_own_provider(provider):
    provider.play(Says(GOOD), Says("Hello."))
    command = program("""
        import anthropic
        ask()
        anthropic.Anthropic().messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": "Hi."}])
    """)
    other = provider.url.replace("/v1", "/other")
    assert toolmend("run", *command, OPENAI_BASE_URL=provider.url, ANTHROPIC_BASE_URL=other).returncode == 0
    assert [request.path for request in provider.requests] == ["/v1/chat/completions", "/other/v1/messages"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command_and_the_proxy_goes_on(provider, number):
    provider.play(Says(GOOD))
    command = [*COMMAND, "run", "--upstream", provider.url, *program(WAITS)]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert (process.wait(60), len(provider.requests)) == (number, 1)


def test_ctrl_c_on_a_terminal_reaches_the_command_once(provider):
    provider.play(Says(GOOD))
    keyboard, terminal = os.openpty()
    on_the_terminal = [sys.executable, "-c", "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"]
    command = [*on_the_terminal, *COMMAND, "run", "--upstream", provider.url, *program(WAITS)]
    with subprocess.Popen(command, env=environment(), stdin=terminal) as process, open(keyboard, "r+b", 0) as screen:
        os.close(terminal)
        assert screen.readline().strip() == b"ready"
        screen.write(b"\x03")
        assert b"Oslo" in screen.readline()
        assert screen.readline().strip() == b"pending 0"
        assert b"1 tool call: 1 right" in screen.readline()
        assert process.wait(60) == signal.SIGINT


def test_a_command_that_a_signal_ends_has_the_shells_status(provider):
    result = toolmend("run", "--upstream", provider.url, *program("os.kill(os.getpid(), 9)"))
    assert (result.returncode, "no request came through" in result.stderr) == (137, True)


@pytest.mark.parametrize(
    ("words", "base_url", "status", "named"),
    [
        (["--", "no-such-agent"], "http://127.0.0.1:9/v1", 127, "no-such-agent"),
        (["--", "./opencode"], "http://127.0.0.1:9/v1", 2, "--model"),
        (["--model", "m", "--", "./opencode"], "http://127.0.0.1:9/v1", 126, "can't run ./opencode"),
        (["--log", "no/run.log", "--", "true"], "http://127.0.0.1:9/v1", 2, "--log"),
        (["--", "true"], "127.0.0.1:9", 2, "OPENAI_BASE_URL"),
    ],
)
def test_a_mistake_is_named(tmp_path, words, base_url, status, named):
    (tmp_path / "opencode").touch(0o755)
    result = toolmend("run", *words, cwd=tmp_path, OPENAI_BASE_URL=base_url)
    assert (result.returncode, named in result.stderr) == (status, True)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The agents' config files are the test's own."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def planned(*command, given=None, context=None, **variables):
    settings = Settings(upstream=given) if given else Settings()
    configuration = Configuration(settings, {"default": App("default")})
    model, url = Model("m", context), "http://127.0.0.1:1"
    return make_plan(agent_of(command[0]), list(command), model, configuration, url, variables, Path.home())


@pytest.mark.parametrize(
    ("agent", "given", "variables", "upstream"),
    [
        ("codex", None, {}, "https://api.openai.com/v1"),
        ("/usr/bin/claude", None, {"OPENAI_BASE_URL": "http://a/v1"}, "https://api.anthropic.com/v1"),
        ("claude", None, {"ANTHROPIC_BASE_URL": "http://a/anthropic/"}, "http://a/anthropic/v1"),
        ("claude", "http://b", {"ANTHROPIC_BASE_URL": "http://a"}, "http://b/v1"),
        ("claude", "http://b/v1?key=1", {}, "http://b/v1?key=1"),
        ("qwen", None, {"OPENAI_BASE_URL": "http://a/v4"}, "http://a/v4"),
    ],
)
def test_the_upstream(agent, given, variables, upstream):
    assert planned(agent, given=given, **variables).configuration.settings.upstream == upstream


@pytest.mark.parametrize(
    ("agent", "given", "variables", "dummies"),
    [
        ("codex", "http://a/v1", {}, ["OPENAI_API_KEY"]),
        ("codex", "http://a/v1", {"OPENAI_API_KEY": "own"}, []),
        ("claude", "http://a/v1", {}, ["ANTHROPIC_AUTH_TOKEN"]),
        ("claude", "http://a/v1", {"ANTHROPIC_API_KEY": "own"}, []),
        ("claude", None, {}, []),
    ],
)
def test_a_dummy_key_displaces_no_key_or_login(agent, given, variables, dummies):
    made = planned(agent, given=given, **variables).environment
    assert [name for name, value in made.items() if value == DUMMY_KEY] == dummies


def test_the_command_reaches_loopback_past_an_outgoing_proxy():
    assert planned("qwen", NO_PROXY="intranet").environment["no_proxy"] == "intranet,127.0.0.1"


def saved(home, name, text):
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_text(text)


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("codex", ".codex/config.toml", '[model_providers.own]\nbase_url = "http://a/v1"'),
        ("claude", ".claude/settings.local.json", '{"env": {"ANTHROPIC_BASE_URL": "http://a"}}'),
        ("qwen", ".qwen/.env", "OPENAI_BASE_URL=http://a/v1"),
        ("opencode", "opencode.jsonc", '{"provider": {"own": {"options": {"baseURL": "http://a/v1"}}}}'),
    ],
)
def test_the_work_of_an_agent_with_a_server_of_its_own_does_not_go_to_its_maker(home, agent, name, text):
    saved(home, name, "# base_url is not set")
    assert planned(agent).configuration.settings.upstream.startswith("https://")
    saved(home, name, text)
    with pytest.raises(InvalidDocument, match="give --upstream"):
        planned(agent)
    assert planned(agent, given="http://b/v1").configuration.settings.upstream == "http://b/v1"


def for_opencode(**options):
    return json.loads(planned("opencode", given="http://a/v1", **options).environment["OPENCODE_CONFIG_CONTENT"])


def test_opencodes_own_variable_is_kept():
    own = '{"permission": {"bash": "deny"}, /* mine */ "agent": {"plan": {"model": "own/m", "steps": 3}},}'
    config = for_opencode(OPENCODE_CONFIG_CONTENT=own)
    assert config["permission"] == {"bash": "deny"}
    assert config["agent"] == {"plan": {"model": "toolmend/m", "steps": 3}}
    with pytest.raises(InvalidDocument, match="OPENCODE_CONFIG_CONTENT"):
        for_opencode(OPENCODE_CONFIG_CONTENT='{"permission": ')


def test_no_model_of_opencodes_goes_past_the_proxy(home):
    saved(home, ".config/opencode/opencode.json", '{"agent": {"build": {"model": "own/m"}}, "small_model": "own/s"}')
    saved(home, ".opencode/agents/review.md", "---\nmodel: own/m\n---\nReview it.")
    config = for_opencode()
    assert config["agent"] == {"build": {"model": "toolmend/m"}, "review": {"model": "toolmend/m"}}
    assert (config["small_model"], config["enabled_providers"]) == ("toolmend/m", ["toolmend"])


def test_opencode_gets_a_context_limit(home):
    def limit(**options):
        return for_opencode(**options)["provider"]["toolmend"]["models"]["m"]["limit"]

    assert limit() == {"context": 128_000, "output": 32_000}
    own = {"context": 9000, "output": 700}
    saved(home, "opencode.json", json.dumps({"provider": {"own": {"models": {"m": {"limit": own}}}}}))
    assert (limit(), limit(context=4096)) == (own, {"context": 4096, "output": 1024})


def test_qwen_code_is_told_of_dashscope_only_if_that_is_the_upstream():
    assert planned("qwen").environment["DASHSCOPE_PROXY_BASE_URL"] == "http://127.0.0.1:1/v1"
    for other in ("http://a/v1", "https://dashscope.aliyuncs.com.example/v1"):
        assert "DASHSCOPE_PROXY_BASE_URL" not in planned("qwen", given=other).environment


def test_qwen_code_keeps_the_machines_settings(home):
    saved(home, "etc/settings.json", '{"permissions": {"deny": ["Bash"]}}')
    variables = planned("qwen", QWEN_CODE_SYSTEM_SETTINGS_PATH=str(home / "etc/settings.json")).environment
    settings = json.loads(Path(variables["QWEN_CODE_SYSTEM_SETTINGS_PATH"]).read_text())
    assert settings == {"permissions": {"deny": ["Bash"]}, "modelProviders": {"openai": []}}
    assert variables["QWEN_CODE_SYSTEM_DEFAULTS_PATH"] == str(home / "etc/system-defaults.json")
