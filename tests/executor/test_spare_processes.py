"""Checks that run away, and spare processes that are lost."""

import asyncio
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from proxy.errors import ProxyError
from proxy.executor.checks import CheckExecutor
from proxy.executor.lanes import Lane
from tests.support.runaways import BACKTRACKING_TOOL, RUNAWAY_CALL
from tests.support.script import Says, call
from tests.support.server import COMMAND, environment, eventually
from tests.support.tools import chat_request
from tool_registry.budget import OverBudget

VALID = call("f", text="x" * 140_000)
TOO_LARGE_FOR_THE_WORKER = 200_000


def spares(process):
    return psutil.Process(process.pid).children()


def kill_spares(process):
    with suppress(psutil.NoSuchProcess):
        for spare in spares(process):
            spare.kill()


def ask(server):
    return httpx.post(f"{server.url}/v1/chat/completions", json=chat_request(BACKTRACKING_TOOL), timeout=120)


def try_runaway(server):
    trial = {"name": "f", "arguments": RUNAWAY_CALL.arguments, "tool": BACKTRACKING_TOOL}
    return httpx.post(f"{server.url}/admin/check", json=trial, timeout=120)


def test_a_valid_call_overtakes_runaways(start, provider):
    own = start("--drain-seconds", 0)
    provider.play(*[Says(RUNAWAY_CALL)] * 6, Says(VALID))
    with ThreadPoolExecutor(6) as pool:
        runaways = [pool.submit(ask, own) for _ in range(6)]
        eventually(lambda: len(provider.requests) == 6 and len(spares(own.process)) >= 2)
        reply = ask(own).json()
        assert reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] == VALID.arguments
        assert not any(runaway.done() for runaway in runaways)
        assert len(spares(own.process)) <= 3
        own.stop()


def order_of_turns(sizes, cancelled=()):
    """The positions of checks that arrive together, in the order in which one process serves them."""
    order = []

    async def check(lane, position):
        async with lane.turn(sizes[position]):
            order.append(position)
            await asyncio.sleep(0)

    async def arrive():
        lane = Lane(processes=1)
        checks = [asyncio.create_task(check(lane, position)) for position in range(len(sizes))]
        await asyncio.sleep(0)
        for position in cancelled:
            checks[position].cancel()
        await asyncio.wait(checks, timeout=30)

    asyncio.run(arrive())
    return order


def test_a_flood_delays_neither_another_size_nor_the_newest_of_its_own():
    assert order_of_turns([600, 600, 600, 140, 600, 600]) == [0, 3, 5, 1, 4, 2]


@pytest.mark.parametrize("cancelled", range(4))
def test_a_check_that_is_cancelled_passes_its_turn_on(cancelled):
    assert set(order_of_turns([600] * 4, [cancelled])) | {cancelled} == {0, 1, 2, 3}


@pytest.mark.parametrize("send", [ask, try_runaway])
def test_a_killed_process_is_our_own_error(start, provider, send):
    own = start()
    provider.play(Says(RUNAWAY_CALL))
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(send, own)
        eventually(lambda: kill_spares(own.process) or sent.done())
    response = sent.result()
    assert (response.status_code, response.json()["error"]["code"]) == (503, "check_failed")
    assert len(provider.requests) <= 1
    assert own.log_lines(message="a spare process was ended by signal 9")
    provider.reset()
    provider.play(Says(VALID))
    assert ask(own).is_success


def test_the_command_says_that_its_process_was_killed(tmp_path):
    (tmp_path / "f.json").write_text(json.dumps(BACKTRACKING_TOOL))
    (tmp_path / "arguments").write_text(RUNAWAY_CALL.arguments)
    command = [*COMMAND, "check", "f", "-", "--tool", tmp_path / "f.json"]
    with (tmp_path / "arguments").open() as stdin:
        pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        check = subprocess.Popen(command, env=environment(), text=True, **pipes)
    eventually(lambda: kill_spares(check) or check.poll() is not None)
    out, err = check.communicate()
    assert (check.returncode, out) == (1, "")
    assert err.endswith("toolmend: the process that checks calls was ended by signal 9\n")


def run(work, *arguments):
    async def running():
        executor = CheckExecutor()
        try:
            return await executor.run(TOO_LARGE_FOR_THE_WORKER, work, *arguments)
        finally:
            await executor.close()

    return asyncio.run(running())


def test_a_check_is_tried_again_after_one_death(tmp_path):
    dies_once = "'checked' if (os := __import__('os')).path.exists(mark) else os.mkdir(mark) or os._exit(1)"
    assert run(eval, dies_once, {"mark": str(tmp_path / "died")}) == "checked"
    assert (tmp_path / "died").exists()


def test_running_out_of_memory_is_our_own_error():
    with pytest.raises(ProxyError, match="ran out of memory"):
        run(bytearray, 2**60)


def test_work_that_our_timer_ends_is_too_costly():
    with pytest.raises(OverBudget):
        run(sum, range(2**60))


def test_an_error_of_the_work_comes_back_as_it_is():
    with pytest.raises(ValueError, match="invalid literal"):
        run(int, "x")
