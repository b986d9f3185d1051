from uuid import uuid4

import pytest
from hypothesis import settings

from tests.support.forms import further_forms
from tests.support.playbook import Playbook
from tests.support.postgres import Postgres
from tests.support.provider import Provider
from tests.support.sdks import APIS, Chat
from tests.support.server import App, Server

# So that an assertion in these fails with a diff, as one in a test does.
pytest.register_assert_rewrite("tests.support.leaks", "tests.support.readings")


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="each scenario in every form, and more generated cases")
    parser.addoption("--generated", type=int, metavar="N", help="cases for each generated test")


def pytest_configure(config):
    examples = 150 if config.getoption("--thorough") else 50
    settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=examples)
    settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    def applies(item):
        api = getattr(item, "callspec", None) and item.callspec.params.get("api")
        return all(getattr(api, "api", api) not in mark.args for mark in item.iter_markers("not_in"))

    items[:] = filter(applies, items)
    if config.getoption("--thorough"):
        # With `-m thorough` too, only what a plain run leaves out or cuts short.
        further = further_forms(items)
        for item in items:
            if item in further or "thorough" in item.fixturenames or item.get_closest_marker("hypothesis"):
                item.add_marker("thorough")
        return (yield)

    # Only after `-k` has chosen, so that any one form can be asked for.
    yield
    left_out = further_forms(items) | {item for item in items if item.get_closest_marker("thorough")}
    config.hook.pytest_deselected(items=[item for item in items if item in left_out])
    items[:] = [item for item in items if item not in left_out]
    return None


@pytest.fixture
def thorough(request):
    return request.config.getoption("--thorough")


@pytest.fixture
def generated(request, thorough):
    return request.config.getoption("--generated") or (2000 if thorough else 400)


@pytest.fixture(scope="session")
def running_provider():
    provider = Provider()
    yield provider
    provider.close()


@pytest.fixture
def provider(running_provider):
    running_provider.reset()
    yield running_provider
    assert not running_provider.refusals, running_provider.requests[-1].body.decode()


@pytest.fixture
def service():
    """An owner's own service, for checks and webhooks."""
    running = Provider()
    yield running
    running.close()
    assert not running.refusals


@pytest.fixture(scope="session")
def server(running_provider, tmp_path_factory):
    shared = Server(tmp_path_factory.mktemp("server"), running_provider.url, fresh=True)
    yield shared
    shared.stop()


@pytest.fixture
def start(provider, tmp_path):
    """Starts a server for this test alone."""
    started = []

    def start(*flags, upstream=provider.url, **options):
        started.append(Server(tmp_path, upstream, *flags, **options))
        return started[-1]

    yield start
    for own in started:
        own.stop()


@pytest.fixture
def app(server, provider):
    return App(server, f"app-{uuid4().hex[:8]}")


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture(params=APIS, ids=lambda api: api.api)
def api(request):
    return request.param


@pytest.fixture
def play(api, stream):
    """Runs a test with no server, for each API, whole and streamed. A plain run may keep two of these forms."""
    return Playbook(api.api, stream)


@pytest.fixture
def client(app, api, stream):
    """Runs a test for each API, whole and streamed. A plain run may keep two of these forms."""
    return api(app.url, stream)


@pytest.fixture
def chat(app):
    return Chat(app.url, stream=False)


@pytest.fixture(scope="session")
def postgres():
    running = Postgres()
    yield running
    running.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/shared.db"
    return request.getfixturevalue("postgres").new_database()
