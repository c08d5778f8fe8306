"""Fixtures that the tests of several packages share."""

import os
from pathlib import Path

import pytest

REAL_DATA = Path(os.environ.get("HUBBUB_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder with the msweb and shoppers files, which are not part of the project."""
    if not (REAL_DATA / "msweb.csv").exists():
        pytest.skip(f"no real data in {REAL_DATA}; set HUBBUB_DATA to its folder")
    return REAL_DATA
