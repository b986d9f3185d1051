import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.money import DAILY, LARGE, SCHEMALESS, YES, pay
from tests.support.script import Says, call, fails
from tests.support.sdks import Chat
from tests.support.server import ROOT, eventually, free_port, needs
from tests.support.shop import refund
from tests.support.tools import BAD, GOOD, SLOPPY, tool

CONFIG = ROOT / "deploy" / "prometheus"
DASHBOARD = json.loads((ROOT / "deploy" / "grafana" / "dashboards" / "toolmend.json").read_bytes())


@pytest.mark.parametrize(
    "arguments",
    [("check", "config", CONFIG / "prometheus.yml"), ("test", "rules", Path(__file__).with_name("alerts_test.yml"))],
    ids=["config", "alerts"],
)
def test_promtool_accepts(arguments):
    result = subprocess.run([needs(shutil.which("promtool"), "promtool"), *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def prometheus(server, tmp_path):
    """Runs the shipped config against the test server. Gives a function that answers a query."""
    program = needs(shutil.which("prometheus"), "Prometheus")
    config = Path(shutil.copytree(CONFIG, tmp_path / "config")) / "prometheus.yml"
    config.write_text(config.read_text().replace("toolmend:8787", f"127.0.0.1:{server.port}").replace("15s", "1s"))
    address = f"127.0.0.1:{free_port()}"
    process = subprocess.Popen([program, f"--config.file={config}", f"--web.listen-address={address}"], cwd=tmp_path)

    http = httpx.Client(base_url=f"http://{address}", trust_env=False)

    def values(query):
        try:
            response = http.get("/api/v1/query", params={"query": query})
        except httpx.ConnectError:
            return []
        assert response.status_code in (200, 503), response.text
        series = response.json()["data"]["result"] if response.is_success else []
        return [one["value"][1] for one in series if one["value"][1] != "NaN"]

    yield values
    http.close()
    process.terminate()
    process.wait()


def test_prometheus_answers_every_query_of_the_dashboard(app, provider, service, prometheus):
    app.configure(approval_wait=0)
    app.register(SCHEMALESS, rules=[LARGE], limits=[DAILY], checks=[{"url": service.url}])
    service.improvise = lambda _: YES

    def play():
        pay(Chat(app.url, stream=False), provider, refund(300))
        provider.play(Says(GOOD), Says(SLOPPY), Says(BAD), Says(GOOD), Says(BAD), fails(400))
        return [Chat(app.url, stream=True).ask() for _ in range(4)]

    app.register(tool("pay", closed=True, to="string"))
    provider.play(Says(call("pay", to="A")))
    Chat(app.url, stream=False).ask(tool("pay", ["memo"], to="string", memo="string"))
    waiting = {
        re.sub(r"\$__\w+", "1m", target["expr"]).replace("$application", app.name)
        for panel in DASHBOARD["panels"]
        for target in panel["targets"]
    }
    assert waiting

    def all_answered():
        play()
        waiting.difference_update([query for query in waiting if prometheus(query)])
        return not waiting

    try:
        eventually(all_answered, 90)
    finally:
        assert waiting == set()
    for name in set(re.findall(r"toolmend_\w+", (CONFIG / "alerts.yml").read_text())):
        assert prometheus(name), f"an alert reads {name}, which toolmend does not export"
