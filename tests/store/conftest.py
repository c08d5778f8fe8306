import itertools

import pytest

from hubbub_store._open import opened
from tests.support.redis_servers import RedisCluster, RedisServer


@pytest.fixture(scope="module")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def redis_cluster(tmp_path_factory):
    with RedisCluster(tmp_path_factory.mktemp("cluster"), node_timeout=60_000) as cluster:
        yield cluster


@pytest.fixture
def empty_url(request, tmp_path):
    """Makes the URL of an empty store: "sqlite", "redis" or "cluster"."""
    numbers = itertools.count()

    def make(kind):
        if kind == "sqlite":
            return str(tmp_path / f"{next(numbers)}.db")
        server = request.getfixturevalue("redis_server" if kind == "redis" else "redis_cluster")
        server.flush()
        return server.url

    return make


@pytest.fixture(params=["sqlite", "redis", "cluster"])
def url(request, empty_url):
    return empty_url(request.param)


@pytest.fixture
async def store(url):
    async with opened(url) as store:
        yield store
