"""Redis requires a script to be given every key that it uses, but does not check that it was."""

import pytest

from hubbub_aggregator import tally_pending
from hubbub_aggregator.backup import COUNTING
from hubbub_store import Note, Parcels, opened
from hubbub_store._redis import keys, scripts
from hubbub_store.backup import back_up, restore
from tests.support.redis_servers import RedisServer
from tests.support.stores import MAX_AGE, PLAN, TODAY, assert_holds, fill, send, uploads

# Takes the place of the line of shared.lua through which every script reaches Redis.
CHECKED_CALL = """
local declared = {}
for _, key in ipairs(KEYS) do
  declared[key] = true
end
local function call(command, ...)
  for _, argument in ipairs({ ... }) do
    local is_key = type(argument) == 'string' and string.sub(argument, 1, 8) == 'hubbub:{'
    assert(not is_key or declared[argument], 'a key is not declared')
  end
  return redis.call(command, ...)
end
"""


class Sources(dict):
    """The scripts with that check, which notes the ones that Redis was sent."""

    def __init__(self):
        super().__init__(scripts.SOURCES)
        self.sent = set()

    def __getitem__(self, sha):
        self.sent.add(sha)
        first, rest = super().__getitem__(sha).split("local call = redis.call")
        assert "redis.call" not in rest and "redis.pcall" not in rest
        return first + CHECKED_CALL + rest


@pytest.fixture(autouse=True)
def small_levels(monkeypatch):
    """Make the levels of buckets hold 10, 100 and 1,000 ids."""
    monkeypatch.setattr(keys, "IDS_PER_BUCKET", 1)
    monkeypatch.setattr(keys.IdSet, "first_digits", lambda *_: 1)


async def test_every_script_declares_its_keys(tmp_path, monkeypatch):
    monkeypatch.setattr(scripts, "SOURCES", sources := Sources())
    with RedisServer(tmp_path) as server:
        async with opened(server.url) as store, opened(f"{server.url}/1") as copy:
            await fill(store, sent := uploads(150))
            assert await send(store, sent) == 0
            await store.check_writable()
            await store.note([Note("topic", PLAN.app, TODAY)])
            await store.count_rejections(TODAY, {(PLAN.app, "malformed"): 1})
            await store.freeze(PLAN.app, {b"key": b"value"})
            contents = await back_up(store, tmp_path / "a.gz", COUNTING)
            await restore(copy, tmp_path / "a.gz", contents, COUNTING)
            await tally_pending(copy)
            await assert_holds(copy, sent)
            revision, _ = await store.read_parcels(0, PLAN.digest)
            assert await store.commit(0, revision, [], parcels=[Parcels(PLAN.digest, {b"a": b"b"})])
            await store.drop_data(PLAN.app, [PLAN.digest])
            await store.drop_plans(PLAN.app)
            await copy.forget(TODAY + 2 * MAX_AGE)
    assert sources.sent == set(sources)


async def test_a_new_collector_knows_the_ids_of_every_level(tmp_path):
    sent = uploads(120)
    with RedisServer(tmp_path) as server:
        for count in (9, 10, 11, 110, 111, 120):  # each level's last id, and the next one's first
            async with opened(server.url) as store:
                before = (await store.backlog()).uploads
                assert await fill(store, sent[:count]) == count - before
                assert await send(store, sent[:count]) == 0
