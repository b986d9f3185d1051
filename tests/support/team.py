"""A server that several apps share, each with its own kind of keys and tokens."""

from tests.support.deployment import bearer, save
from tests.support.server import Server
from tests.support.tools import CLOCK

SECRETS = {name: f"secret-{name.lower()}" for name in ("ROOT", "SHOP_CI", "BANK_CI", "BOTH", "CLIENT", "NEXT", "HELD")}
AS_OPERATOR, AS_SHOP_CI, AS_BANK_CI, AS_AUDITOR = (
    bearer(SECRETS[name]) for name in ("ROOT", "SHOP_CI", "BANK_CI", "BOTH")
)
CLIENT_KEY, HELD_KEY = SECRETS["CLIENT"], SECRETS["HELD"]


def start_team(folder, upstream):
    shop = {
        "admin_tokens": {"ci": "${SHOP_CI}", "audit": "${BOTH}"},
        "client_keys": ["${NEXT}", "${CLIENT}"],
        "upstream_key": "${HELD}",
        "tools": [CLOCK],
    }
    apps = {
        "shop": shop,
        "bank": {"admin_tokens": {"deploy": "${BANK_CI}", "audit": "${BOTH}"}, "journal": "values"},
        "listed": {"client_keys": "${CLIENT}"},
        "local": {"upstream_key": "${HELD}"},
    }
    config = save(folder / "config.yaml", {"upstream": upstream, "admin_token": "${ROOT}", "apps": apps})
    server = Server(folder, upstream, "--config", config, **SECRETS)
    server.folder = folder
    return server


def admin_routes(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods if "/admin" in path]
