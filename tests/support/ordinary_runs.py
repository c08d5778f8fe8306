"""A pytest plugin that hides the test run from real clients, here and in child processes.

A client turns itself off under pytest and on build agents, but these tests need it to be on.
`CI` is left as it is, because tests read it too; those that run a real client clear it themselves.
"""

import os
import sys

import pytest

from hubbub._device.automation import BUILD_AGENTS, PYTEST_VARIABLES


def pytest_configure():
    sys.argv[0] = "tests"
    for name in {variables[0] for variables in BUILD_AGENTS} - {"CI"}:
        os.environ.pop(name, None)
    _hide_pytest()


# pytest sets PYTEST_CURRENT_TEST again before a test's fixtures, and before the test itself.
@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup():
    _hide_pytest()


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    _hide_pytest()


def _hide_pytest():
    for name in PYTEST_VARIABLES:
        os.environ[name] = ""  # not removed, since pytest fails if it can't remove one itself
