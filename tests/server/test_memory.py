"""A request that ends in an error is freed at once, as any other is."""

import psutil
import pytest

from tests.support.script import Says, fails
from tests.support.tools import BAD, chat_request


@pytest.mark.parametrize(("reply", "status"), [(fails(429), 429), (Says(BAD), 422)], ids=["upstream's", "ours"])
def test_requests_that_fail_do_not_pile_up(start, provider, reply, status):
    own = start("--on-exhausted", "error", "--max-retries", 0)
    process, request = psutil.Process(own.process.pid), chat_request(user="x" * 5_000_000)
    provider.improvise = lambda received: reply
    before = process.memory_info().rss
    assert {own.http.post("/v1/chat/completions", json=request).status_code for _ in range(40)} == {status}
    # Together they are 200 MB.
    assert process.memory_info().rss - before < 100_000_000
