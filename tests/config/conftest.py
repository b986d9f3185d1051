import os

import pytest


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TOOLMEND_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="tool.yaml"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return saved
