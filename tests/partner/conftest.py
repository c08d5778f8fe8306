import aiohttp
import pytest

from tests.support.makers import Maker
from tests.support.partners import Partner


@pytest.fixture
async def partner(tmp_path):
    """Not yet running."""
    return await Partner.create(tmp_path / "partner")


@pytest.fixture
async def session():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as session:
        yield session


@pytest.fixture
def maker(partner, session):
    return Maker(session, partner)
