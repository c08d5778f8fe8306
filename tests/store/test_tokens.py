"""Named tokens, and the view of one app, in every kind of store."""

import time

import pytest

from hubbub.core.periods import DAY
from hubbub_aggregator import _deleting, delete_app
from hubbub_aggregator.backup import COUNTING
from hubbub_store import opened, tokens, view_of_app
from hubbub_store.backup import back_up, examine, restore
from tests.support.stores import PLAN, fill, uploads


async def test_a_token_lasts_until_it_is_revoked_and_only_its_hash_is_kept(store):
    secret = await tokens.create(store, "ci", "publish", "notes", 5.0)
    await tokens.create(store, "team", "read", None, 6.0)
    await store.forget(time.time() + 3650 * DAY)
    found = await tokens.find(store, tokens.hash_of(secret))
    assert (found.name, found.scope, found.app, found.created) == ("ci", "publish", "notes", 5.0)
    assert secret[4:] not in repr(await store.notes(""))
    assert await tokens.find(store, found.hash[:-1]) is None
    await tokens.revoke(store, "ci")
    assert await tokens.find(store, found.hash) is None
    assert [(it.name, it.app) for it in await tokens.all_tokens(store)] == [("team", None)]
    await tokens.create(store, "ci", "publish", "notes", 7.0)
    assert await tokens.find(store, found.hash) is None


@pytest.mark.parametrize(("name", "app"), [("ci", None), ("", None), ("a b", None), ("b", "")])
async def test_a_bad_or_taken_name_changes_nothing(store, name, app):
    await tokens.create(store, "ci", "read", None, 0)
    before = await store.notes("")
    with pytest.raises(tokens.TokenError):
        await tokens.create(store, name, "read", app, 0)
    with pytest.raises(tokens.TokenError, match="Known: ci"):
        await tokens.revoke(store, "c")
    assert await store.notes("") == before


async def test_a_restore_brings_back_no_token(store, tmp_path):
    await fill(store, uploads(3))
    await tokens.create(store, "ci", "publish", None, 0)
    path = tmp_path / "backup.gz"
    await back_up(store, path, COUNTING)
    async with opened(str(tmp_path / "restored.db")) as restored:
        await restore(restored, path, examine(path, COUNTING), COUNTING)
        assert await restored.plans() == [PLAN]
        assert await tokens.all_tokens(restored) == []


async def test_deleting_an_app_ends_its_tokens(store, monkeypatch):
    monkeypatch.setattr(_deleting, "COLLECTORS_NOTICE", 0)
    await fill(store, uploads(3))
    for app in (PLAN.app, "other"):
        await tokens.create(store, app, "publish", app, 0)
    await delete_app(store, PLAN.app)
    assert [it.name for it in await tokens.all_tokens(store)] == ["other"]


async def test_the_view_of_an_app_has_only_its_own_backlog_and_writes_nothing(store):
    await fill(store, uploads(7))
    own, other = view_of_app(store, PLAN.app), view_of_app(store, "other")
    assert (await own.backlog()).uploads == 7
    assert await other.backlog() == (0, 0)
    assert not hasattr(own, "add_plan")
