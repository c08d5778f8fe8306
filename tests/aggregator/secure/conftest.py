import pytest

from hubbub.exchange import sums
from hubbub_aggregator import publish
from hubbub_aggregator.secure import _loop
from tests.store.conftest import empty_url, redis_cluster, redis_server, store, url  # noqa: F401
from tests.support.crowds import SCHEMA, Crowd
from tests.support.partners import Partner


@pytest.fixture
async def partner(tmp_path):
    """Not yet running."""
    return await Partner.create(tmp_path / "partner")


@pytest.fixture
def plain_noise(monkeypatch):
    """Each draw is a 1 in a metric's last entry, which no device of a `Crowd` fills."""
    monkeypatch.setattr(sums, "gaussian_noise", lambda shared: [0] * (shared.length - 1) + [1])
    monkeypatch.setattr(_loop, "POLL", 0.02)


@pytest.fixture
async def crowd(store, partner, plain_noise):  # noqa: F811
    plan = partner.plan(SCHEMA)
    await publish(store, plan)
    return Crowd(store, plan, partner.pairing)
