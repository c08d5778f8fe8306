"""Fixtures that the tests of several packages share."""

import time

import pytest

from benchmarks.data import REAL_DATA
from hubbub.core.periods import DAY
from tests.support import ordinary_runs

LONGEST_TEST = 300  # seconds, on a busy machine


def pytest_configure(config):
    # As a plugin, because the hooks of this file are not called for session-wide fixtures.
    config.pluginmanager.register(ordinary_runs)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Wait for midnight in UTC if it is near, so that each test runs within one day.

    Many tests make an upload for today, and then expect a real server to call that day today.
    """
    seconds_left = DAY - time.time() % DAY
    if seconds_left < LONGEST_TEST:
        time.sleep(seconds_left + 1)


@pytest.fixture(scope="session")
def real_data():
    """The folder with the msweb and shoppers files, which are not part of the project."""
    if not (REAL_DATA / "msweb.csv").exists():
        pytest.skip(f"no real data in {REAL_DATA}; set HUBBUB_DATA to its folder")
    return REAL_DATA
