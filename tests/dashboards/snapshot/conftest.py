import pytest

from hubbub_store import opened
from tests.store.conftest import empty_url, redis_cluster, redis_server, url  # noqa: F401
from tests.support.snapshots import Site, seed_jitter


@pytest.fixture
async def site(tmp_path, monkeypatch):
    """On SQLite, with seeded jitter."""
    seed_jitter(monkeypatch)
    async with opened(str(tmp_path / "hubbub.db")) as store:
        yield Site(store, tmp_path / "site")


@pytest.fixture
async def any_site(url, tmp_path):  # noqa: F811
    """On each kind of store, with OpenDP's jitter."""
    async with opened(url) as store:
        yield Site(store, tmp_path / "site")
