"""What a named token may read and publish."""

import contextlib

import pytest
from aiohttp import DummyCookieJar
from aiohttp.test_utils import TestClient, TestServer

from hubbub.core.periods import DAY, period_start
from hubbub_aggregator import publish
from hubbub_collector import ACCEPTED_TOPIC, UNKNOWN_PLAN_TOPIC
from hubbub_dashboards.app import make_dashboard
from hubbub_store import Note, StoreError, opened, tokens
from tests.support import stores
from tests.support.clocks import NOW, on_fixed_date
from tests.support.filling import fill
from tests.support.plans import NOTES, SECURE, plan_of

OWN = plan_of(label="1.0")
NEXT = plan_of(label="2.0")
HIDDEN = NOTES.replace('"notes"', '"hidden"')
TODAY = period_start("day", NOW)


@pytest.fixture
async def store(tmp_path):
    with on_fixed_date():
        async with opened(str(tmp_path / "hubbub.db")) as store:
            await fill(store, [(OWN, {"theme": "dark"}, {"os": "linux"}, NOW)] * 120)
            yield store


@contextlib.asynccontextmanager
async def dashboard(store, token="own"):
    app = make_dashboard(store, host="127.0.0.1", token=token, clock=lambda: NOW)
    async with TestClient(TestServer(app), cookie_jar=DummyCookieJar()) as client:
        yield client


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


async def named(store, scope, app=None):
    return await tokens.create(store, f"{scope}-{app}", scope, app, NOW)


async def session(client, secret):
    reply = await client.post("/sign-in", data={"token": secret}, allow_redirects=False)
    return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}


async def status(client, headers, path="/v1/apps"):
    return (await client.get(path, headers=headers)).status


async def send(client, headers, *plans):
    body = {"locks": [bytes(plan).decode() for plan in plans]}
    reply = await client.post("/v1/plans", json=body, headers=headers)
    return reply.status, await reply.json()


async def every_reply(client, headers):
    """Ask every route about each of three apps, so that a new route is covered too."""
    patterns = {it.resource.canonical for it in client.app.router.routes() if it.method == "GET"}
    paths = {"/metrics?app=hidden", "/nowhere"} | {
        pattern.format(app=app, metric="theme", name="logo.svg")
        for pattern in patterns
        for app in ("notes", "hidden", "missing")
    }
    replies = {}
    for path in sorted(path for path in paths if path == "/" or not path.endswith("/")):
        reply = await client.get(path, headers=headers, allow_redirects=False)
        replies[path] = reply.status, reply.headers.get("Location"), await reply.text()
    return replies


async def add_another_app(store):
    hidden = plan_of(HIDDEN, "7.7")
    await fill(store, [(hidden, {}, {"os": "linux"}, NOW)] * 50)
    await publish(store, plan_of(HIDDEN + SECURE, "7.8"))
    await stores.send(store, stores.uploads(9, hidden, [TODAY - DAY]))
    await store.count_rejections(TODAY, {("hidden", "invalid"): 3, ("", "unknown_plan"): 900})
    await store.note(
        [
            Note(f"{ACCEPTED_TOPIC}{TODAY}", "hidden", NOW, 59),
            Note(f"{UNKNOWN_PLAN_TOPIC}ab", "", NOW, 900, "ab" * 16),
        ]
    )


@pytest.mark.parametrize("signs_in", [False, True], ids=["bearer", "session"])
async def test_another_app_changes_no_reply_to_a_token_for_one_app(store, signs_in):
    secret = await named(store, "read", "notes")
    async with dashboard(store) as client:
        headers = await session(client, secret) if signs_in else bearer(secret)
        before = await every_reply(client, headers)
        await add_another_app(store)
        after = await every_reply(client, headers)
        assert [path for path in before if before[path] != after[path]] == []
        assert {before[it][0] for it in ("/apps/notes", "/health", "/metrics")} == {200}
        assert all(reply[0] < 500 for reply in before.values())
        for other in ("own", await named(store, "read")):
            assert "hidden" in await (await client.get("/health", headers=bearer(other))).text()


async def test_a_revoked_token_and_its_sessions_stop_on_every_dashboard(store):
    secret = await named(store, "read", "notes")
    async with dashboard(store) as one, opened(store.address) as same, dashboard(same) as two:
        ways = [
            (it, way) for it in (one, two) for way in (bearer(secret), await session(it, secret))
        ]
        own = await session(one, "own")
        assert [await status(*way) for way in ways] == [200] * 4
        await tokens.revoke(store, "read-notes")
        await named(store, "read", "notes")
        assert [await status(*way) for way in ways] == [401] * 4
        assert await status(one, own) == 200


async def test_a_session_can_end_and_cannot_be_widened(store):
    narrow, wide = await named(store, "read", "notes"), await named(store, "read")
    async with dashboard(store) as client:
        cookie = (await session(client, narrow))["Cookie"]
        for other in ("", "_", "_" + tokens.hash_of(wide)):
            altered = cookie.replace("_" + tokens.hash_of(narrow), other)
            assert await status(client, {"Cookie": altered}) == 401
        await client.post("/sign-out", headers={"Cookie": cookie})
        assert await status(client, {"Cookie": cookie}) == 401


@pytest.mark.parametrize("own", ["own", ""], ids=["with --token", "without"])
async def test_only_a_token_for_publishing_publishes_and_it_reads_nothing(store, own):
    reader, publisher = await named(store, "read"), await named(store, "publish")
    async with dashboard(store, own) as client:
        for headers in ({}, bearer("own"), bearer(reader), bearer("hbb_" + "0" * 64)):
            assert (await send(client, headers, NEXT))[0] in (401, 403)
        assert await store.plans() == [OWN]
        _, reply = await send(client, bearer(publisher), OWN, NEXT)
        assert [(it["release"], it["new"]) for it in reply["plans"]] == [
            ("1.0", False),
            ("2.0", True),
        ]
        assert await store.plans() == [OWN, NEXT]
        for path in ("/v1/apps", "/metrics", "/health", "/apps/notes"):
            assert await status(client, bearer(publisher), path) == 403
        if own:
            assert (await client.post("/sign-in", data={"token": publisher})).status == 403


async def test_a_refused_lock_publishes_nothing_and_tells_of_no_other_app(store):
    headers = bearer(await named(store, "publish", "notes"))
    weekly = 'period = "week"\n'
    async with dashboard(store) as client:
        before = await send(client, headers, NEXT, plan_of(weekly + HIDDEN))
        await publish(store, hidden := plan_of(HIDDEN))
        assert before == await send(client, headers, NEXT, plan_of(weekly + HIDDEN))
        assert before[0] == 403
        code, reply = await send(client, headers, NEXT, plan_of(weekly + NOTES))
        assert (code, "Keep the period" in reply["error"]) == (409, True)
        for body in (b"", b"\xff", b"[]", b'{"locks": []}', b'{"locks": ["{}"]}', b"[" * 10**5):
            assert (await client.post("/v1/plans", data=body, headers=headers)).status == 400
        assert await store.plans() == [OWN, hidden]


@pytest.mark.parametrize("failing", ["notes", "plans"])
async def test_a_failing_store_tells_a_named_token_no_detail(store, monkeypatch, failing):
    async def fail(*_):
        raise StoreError("the plan of hidden is damaged")

    headers = bearer(await named(store, "read", "notes"))
    monkeypatch.setattr(store, failing, fail)
    async with dashboard(store) as client:
        reply = await client.get("/v1/apps", headers=headers)
        assert reply.status == 503
        assert "hidden" not in await reply.text()


async def test_a_named_token_cannot_be_the_dashboards_own(store):
    with pytest.raises(ValueError, match="holds a named token"):
        make_dashboard(store, host="127.0.0.1", token=await named(store, "read", "notes"))
