"""Fixtures that the tests of several packages share."""

import pytest

from benchmarks.data import REAL_DATA


@pytest.fixture(scope="session")
def real_data():
    """The folder with the msweb and shoppers files, which are not part of the project."""
    if not (REAL_DATA / "msweb.csv").exists():
        pytest.skip(f"no real data in {REAL_DATA}; set HUBBUB_DATA to its folder")
    return REAL_DATA
