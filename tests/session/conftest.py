import pytest

from tests.support.playbook import Playbook


@pytest.fixture
def play(api, stream):
    """Runs a test six times: for each API, whole and streamed."""
    return Playbook(api.api, stream)
