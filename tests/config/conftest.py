import os

import pytest


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TOOLMEND_")]:
        monkeypatch.delenv(name)
