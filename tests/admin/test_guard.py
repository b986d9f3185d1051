"""Who may use the admin API."""

import asyncio

import httpx
import pytest

from proxy.config.loading import Configuration
from proxy.config.settings import Settings
from proxy.server.app import Worker


def test_with_a_token_every_admin_route_needs_it(start):
    own = start(TOOLMEND_ADMIN_TOKEN="sesame")
    paths = own.http.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods if path.startswith("/admin")]
    assert len(routes) > 10
    for method, path in routes:
        for headers in ({}, {"authorization": "Bearer wrong"}):
            assert own.http.request(method, path, headers=headers).status_code == 401
    assert own.http.get("/admin/tools", headers={"authorization": "Bearer sesame", "via": "1.1 lb"}).is_success
    assert "sesame" not in own.log


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example"},
        {"origin": "https://site.example"},
        {"x-forwarded-for": "::1"},
        {"forwarded": "for=a"},
    ],
    ids=str,
)
def test_with_no_token_only_direct_local_requests_are_answered(server, headers):
    assert server.http.get("/admin/tools", headers={"origin": server.url}).status_code == 200
    assert server.http.get("/admin/tools", headers=headers).status_code == 401


def test_with_no_token_a_server_that_is_not_on_loopback_answers_nobody(tmp_path):
    def status(host):
        settings = Settings(host=host, upstream="http://127.0.0.1:9/v1", database=f"sqlite:///{tmp_path}/unused.db")
        # In process, so that the test opens no port to the network.
        transport = httpx.ASGITransport(Worker(Configuration(settings, {})))
        admin = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
        return asyncio.run(admin.post("/admin/check", json={})).status_code

    assert (status("127.0.0.1"), status("0.0.0.0")) == (422, 401)
