"""Who may use the admin API."""

import pytest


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
