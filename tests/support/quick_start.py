"""A pytest plugin. What is imported and collected lives for the whole run, and walking it doubled the start-up."""

import gc

import pytest

gc.disable()


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop():
    gc.freeze()
    gc.enable()
