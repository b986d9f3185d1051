"""Tools, versions and apps, through the admin API."""

import pytest

from tests.support.script import Says
from tests.support.sdks import Chat
from tests.support.server import EXAMPLES, App
from tests.support.tools import GOOD, SLOPPY, WEATHER, tool

SCHEMA = WEATHER["parameters"]
PATH = "tools/get_weather"


def test_put_get_list_and_delete(app):
    answers = [
        app.admin("PUT", PATH, json=document) for document in (WEATHER, WEATHER, WEATHER | {"description": "New."})
    ]
    assert [(answer.status_code, answer.json()["version"]) for answer in answers] == [(201, 1), (200, 1), (200, 2)]
    assert "open-object" in [warning["name"] for warning in answers[0].json()["warnings"]]
    stored = app.admin("GET", PATH)
    assert (stored.json()["parameters"], stored.headers["etag"]) == (SCHEMA, '"2"')
    assert app.admin("PUT", PATH, json=stored.json()).json()["version"] == 2
    assert [entry["name"] for entry in app.admin("GET", "tools").json()["data"]] == ["get_weather"]
    assert [app.admin(method, PATH).status_code for method in ("DELETE", "DELETE", "GET")] == [204, 404, 404]


@pytest.mark.parametrize(
    "form",
    [
        {"type": "function", "function": WEATHER | {"strict": True}},
        {"type": "function", **WEATHER},
        {"name": "get_weather", "input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}},
        {"name": "get_weather", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}},
    ],
    ids=["OpenAI nested", "OpenAI flat", "Anthropic", "MCP"],
)
def test_each_vendors_form_is_stored_alike(app, form):
    assert app.admin("PUT", PATH, json=form).json()["parameters"] == SCHEMA


def with_policy(**policy):
    return WEATHER | {"policy": policy}


@pytest.mark.parametrize(
    ("document", "place"),
    [
        (tool("get_weather", city={"type": "town"}), "parameters.properties.city.type"),
        (tool("get_weather", city={"pattern": "("}), "parameters.properties.city.pattern"),
        (tool("get_weather", days={"type": "integer", "default": "x"}), "parameters.properties.days.default"),
        (WEATHER | {"name": "other"}, "name"),
        (WEATHER | {"polcy": {}}, "polcy"),
        (with_policy(retries=1), "policy.retries"),
        (with_policy(timezone="Mars/Base"), "policy.timezone"),
        (with_policy(fields={"town": {"critical": True}}), "policy.fields.town"),
        (with_policy(fields={"city": {"key_aliases": ["days"]}}), "policy.fields.city.key_aliases"),
        (
            with_policy(fields={"days": {"value_aliases": {"fortnight": 14}}}),
            "policy.fields.days.value_aliases.fortnight",
        ),
        (with_policy(fields={"days": {"default_expr": "today"}}), "policy.fields.days.default_expr"),
        (with_policy(rules=[{"check": "args.days >"}]), "policy.rules.0.check"),
        (with_policy(rules=[{"check": "args.dayz > 1"}]), "policy.rules.0.check"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_is_refused_with_its_place(app, document, place):
    answer = app.admin("PUT", PATH, json=document)
    assert answer.status_code == 422
    assert answer.json()["error"]["problems"][0]["place"].startswith(place)
    assert app.admin("GET", PATH).status_code == 404


def test_a_rollback_makes_a_new_version_even_of_a_deleted_tool(app):
    app.register(WEATHER)
    app.register(WEATHER, max_retries=0)
    app.admin("DELETE", PATH)
    restored = app.admin("POST", f"{PATH}/rollback", json={"version": 1}).json()
    assert (restored["version"], restored.get("policy")) == (4, None)
    versions = app.admin("GET", f"{PATH}/versions").json()["data"]
    assert [(v["version"], v["deleted"]) for v in versions] == [(1, False), (2, False), (3, True), (4, False)]
    assert app.admin("POST", f"{PATH}/rollback", json={"version": 9}).status_code == 404


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [("PUT", PATH, WEATHER), ("DELETE", PATH, None), ("POST", f"{PATH}/rollback", {"version": 1})],
)
def test_if_match_guards_every_write(app, method, path, body):
    app.register(WEATHER)
    app.register(WEATHER, max_retries=0)
    assert app.admin(method, path, json=body, headers={"if-match": '"1"'}).status_code == 412
    assert app.admin(method, path, json=body, headers={"if-match": '"2"'}).is_success


def test_each_app_has_its_own_tools_and_upstream(app, server, provider):
    other = App(server, f"{app.name}-other")
    other.configure(upstream=f"{provider.url}/other", max_retries=0)
    other.register(tool("get_weather", days={"maximum": 1}))
    provider.play(Says(GOOD), Says(GOOD))
    assert [Chat(own.url, stream=False).ask().outcome for own in (app, other)] == [None, "exhausted"]
    assert provider.requests[1].path == "/v1/other/chat/completions"
    assert server.http.delete(f"/admin/apps/{other.name}").status_code == 204
    assert other.post("chat/completions").status_code == 404


@pytest.mark.parametrize(
    "settings", [{"max_retries": -1}, {"port": 1}, {"upstream": "ftp://x"}, {"mode": "on"}], ids=str
)
def test_a_bad_setting_of_an_app_is_named(server, settings):
    answer = server.http.put("/admin/apps/bad", json=settings)
    assert (answer.status_code, answer.json()["error"]["problems"][0]["place"]) == (422, next(iter(settings)))


def test_what_a_file_declares_cannot_be_changed(start, provider):
    own = start("--config", EXAMPLES.parent / "toolmend.yaml")
    assert len(own.http.get("/admin/tools").json()["data"]) == 4
    assert own.http.get("/admin/apps/support").json()["language"] == "zh"
    for method, path in [("PUT", PATH), ("DELETE", PATH), ("DELETE", "apps/support")]:
        assert own.http.request(method, f"/admin/{path}", json=WEATHER).status_code == 409
    assert own.http.put("/admin/tools/other", json=tool("other")).status_code == 201


def test_a_call_can_be_tried_with_no_model(app):
    inline = app.admin("POST", "check", json={"name": SLOPPY.name, "arguments": SLOPPY.arguments, "tool": WEATHER})
    repairs = [{"path": "/days", "repair": "quoted-number"}]
    expected = {"outcome": "repaired", "arguments": GOOD.arguments, "repairs": repairs, "violations": []}
    assert inline.json().items() >= expected.items()
    app.register("create_ticket")
    stored = app.admin("POST", "check", json={"name": "create_ticket", "arguments": {"priority": "中"}}).json()
    assert (stored["outcome"], [fault["path"] for fault in stored["violations"]]) == ("invalid", ["/title"])


def test_the_openapi_document_lists_the_admin_routes(server):
    assert {"/admin/tools/{name}", "/admin/check", "/admin/stats"} <= server.http.get("/openapi.json").json()[
        "paths"
    ].keys()


def test_if_match_guards_a_batch_and_the_default_app(start):
    http, tools = start().http, [{"name": "one"}, {"name": "two"}]
    assert http.put("/admin/tools", json=tools, headers={"if-match": '"1"'}).status_code == 422
    assert http.put("/admin/tools", json=tools[:1], headers={"if-match": '"1"'}).status_code == 412
    seen = {"if-match": http.get("/admin/apps/default").headers["etag"]}
    writes = [http.put("/admin/apps/default", json={"max_retries": n}, headers=seen) for n in (0, 1)]
    assert [write.status_code for write in writes] == [201, 412]
