"""A server can't run a model's validators, and whoever registers the model is told so."""

from tests.support.server import ROOT, toolmend


def test_the_validators_that_are_left_out_are_named(app, tmp_path):
    (tmp_path / "shop.py").write_text((ROOT / "tests" / "support" / "models.py").read_text())
    where = ("--app", app.name, "--server", app.server.url)
    put = toolmend("tools", "put", "shop:Refund", "shop:Stay", *where, cwd=tmp_path)
    assert [line.partition(" Write them")[0] for line in put.stderr.splitlines()] == [
        "toolmend: Refund: a server can't run validators, so these are left out: Refund.within_the_limit.",
        "toolmend: Stay: a server can't run validators, so these are left out: Stay.in_order.",
    ]
    assert app.admin("GET", "tools/Stay").json()["parameters"]["required"] == ["first_night", "last_night"]
