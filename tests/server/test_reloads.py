"""Each worker of a running server takes up a changed file."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deployment import bearer, save
from tests.support.script import Says
from tests.support.sdks import Chat
from tests.support.server import eventually
from tests.support.tools import GOOD, OSLO, WEATHER


@pytest.fixture
def config(tmp_path):
    save(tmp_path / "tools" / "weather.json", WEATHER)
    return save(tmp_path / "config.yaml", "tools: [tools]")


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
    # They hang first, so that they die with a ping of the supervisor's unanswered.
    for fate in (signal.SIGSTOP, signal.SIGKILL):
        for line in own.log_lines(message="ready")[:2]:
            os.kill(line["pid"], fate)
        time.sleep(1)
    eventually(lambda: len(own.log_lines(message="ready")) == 4, 50)
    statuses = [own.http.get("/admin/tools", headers=bearer(token)).status_code for token in ("old", "new")]
    assert statuses == [401, 200]
    eventually(lambda: own.metric("toolmend_config_valid") == 0)
