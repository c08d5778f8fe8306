import pytest

from tests.support.intake import intake_on


@pytest.fixture
async def intake(tmp_path):
    async with intake_on(tmp_path) as running:
        yield running
