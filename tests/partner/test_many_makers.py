"""One partner serves an honest maker and a hostile one, who has the other's lock and uploads."""

import asyncio
import dataclasses
import io
import json
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import msgpack
import pytest
from aiohttp.test_utils import TestClient, TestServer

from hubbub.exchange.messages import Batch, BatchPart
from hubbub.exchange.workers import Workers
from hubbub_aggregator.secure import PartnerError, PartnerLink
from hubbub_partner import _makers, _turns, _upkeep, key_page, remove_maker, serving_partner
from hubbub_partner._maker import AT_ONCE
from tests.support.intake import eventually
from tests.support.makers import SCHEMA, Maker
from tests.support.partners import NAME


@pytest.fixture(autouse=True)
def _quick_to_follow_the_folder(monkeypatch):
    monkeypatch.setattr(_makers, "_LOOK_EVERY", 0.02)


@pytest.fixture
def add(partner, session):
    return lambda name, **limits: Maker(session, partner.add(name, **limits))


@pytest.fixture
def ask(partner, session):
    async def request(maker, path, body=None, method=None):
        headers = {"Authorization": maker.link.pairing.authorization} if maker else {}
        method = method or ("GET" if body is None else "POST")
        async with session.request(method, partner.url + path, data=body, headers=headers) as reply:
            return reply.status, await reply.text(errors="replace")

    return request


def route(plan, name=""):
    return f"/v1/locks/{plan.sha256.hex()}/{name}".rstrip("/")


async def works(maker):
    return (await maker.reveal(maker.upload())).uploads == 1


def fill_store(maker, size):
    """Take the space that thousands of uploads would."""
    with closing(sqlite3.connect(maker.partner.folder / "partner.db", timeout=60)) as db, db:
        db.execute("INSERT INTO batches VALUES (randomblob(32), 1 << 40, '', zeroblob(?))", (size,))


async def until_ready(ask, maker):
    async with asyncio.timeout(60):
        while "hubbub_store_up 1.0" not in (await ask(maker, "/metrics"))[1]:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_makers_come_and_go_without_a_restart(partner, maker, add):
    async with partner.running():
        first, other = add("a"), add("b")
        assert await works(first)
        pairings = [each.link.pairing for each in (maker, first, other)]
        for field in ("public_key", "secret", "verify_key"):
            assert len({getattr(pairing, field) for pairing in pairings}) == 3
        for name in ("a", "default"):
            await asyncio.to_thread(remove_maker, partner.folder, name)
        again = add("a")
        for removed in (first, maker):
            with pytest.raises(PartnerError, match="refuses the pairing secret"):
                await removed.verify(removed.upload())
        assert await works(again) and await works(other)
    async with partner.running():
        assert await works(again)


async def test_a_removal_is_undone_by_moving_the_folder_back(partner, add):
    maker = add("a")
    upload = maker.upload()
    async with partner.running():
        answer = await maker.reveal(upload)
        [aside] = await asyncio.to_thread(remove_maker, partner.folder, "a")
        aside.rename(partner.folder / "makers" / "a")
        assert await maker.batch(await maker.part(upload)) == answer
        assert await works(maker)


async def test_anothers_uploads_can_not_be_reached_replayed_or_revealed(partner, add, ask):
    honest, hostile = add("honest"), add("hostile")
    revealed, waiting, unsent = (honest.upload() for _ in range(3))
    async with partner.running():
        await honest.verify(revealed, waiting)
        done, pending = await honest.part(revealed), await honest.part(waiting)
        await honest.batch(done)
        assert await works(hostile)  # so its first lock has the same number as the honest one's

        status, text = await ask(hostile, route(honest.plan), bytes(honest.plan), "PUT")
        assert (status, "key for this maker" in text) == (400, True)
        stolen = [honest.shares(upload)[0] for upload in (revealed, waiting, unsent)]
        assert (await hostile.link.verify(hostile.plan, stolen)).verdicts == ["undecryptable"] * 3
        for upload in (revealed, waiting):
            with pytest.raises(PartnerError) as caught:
                await hostile.link.send_part(
                    hostile.plan, BatchPart("day", upload.start, upload.id)
                )
            assert (caught.value.refusal.reason, caught.value.refusal.parts) == ("replayed", ())
        for part in (done, pending):
            with pytest.raises(PartnerError) as caught:
                await hostile.link.reveal(hostile.plan, Batch([part]))
            assert (caught.value.refusal.reason, caught.value.refusal.parts) == ("unknown_part", ())

        assert (await honest.batch(pending)).uploads == 1
        assert (await honest.reveal(unsent)).uploads == 1


async def test_no_reply_depends_on_another_maker(partner, add, ask):
    hostile = add("hostile")

    async def all_it_sees(plan, upload, request):
        part = {"period": "day", "start": upload.start, "ids": upload.id}
        bodies = {
            "verify": {"uploads": [request]},
            "parts": part,
            "batches": {"parts": [BatchPart(**part).name(plan.sha256)]},
        }
        seen = [await ask(hostile, route(plan), bytes(plan), "PUT")]
        seen += [
            await ask(hostile, route(plan, to), msgpack.packb(it)) for to, it in bodies.items()
        ]
        pages = ("/", "/partner.json", "/readyz", "/keys/", "/keys/honest", "/makers/honest")
        return seen + [await ask(hostile, path) for path in pages]

    honest = add("honest")
    upload = honest.upload()
    loot = honest.plan, upload, honest.shares(upload)[0]
    [aside] = remove_maker(partner.folder, "honest")
    async with partner.running():
        alone, metrics = await all_it_sees(*loot), await ask(hostile, "/metrics")
        aside.rename(partner.folder / "makers" / "honest")
        await honest.reveal(upload)
        await ask(honest, route(honest.plan, "verify"), b"junk")
        await ask(None, "/metrics")
        assert await ask(hostile, "/metrics") == metrics
        assert await all_it_sees(*loot) == alone
    assert "process_" not in metrics[1]


async def test_a_key_is_shown_only_to_who_knows_its_fingerprint(partner, add, ask, session):
    async with partner.running():
        maker = add("a")
        fingerprint = maker.plan.secure.partner.fingerprint
        page = f"Hubbub partner: {NAME}\nKey fingerprint: {fingerprint}\n"
        async with session.get(key_page(maker.link.pairing)) as reply:
            assert await reply.text() == page
        assert await ask(None, f"/keys/{fingerprint.upper()}") == (200, page)
        for wrong in (fingerprint[:-1], "0" * 32, "a"):
            assert (await ask(None, f"/keys/{wrong}"))[0] == 404
        for path in ("/", "/partner.json"):
            assert fingerprint not in (await ask(None, path))[1]


async def test_the_operator_sees_metrics_by_maker(partner, add):
    add("a")
    async with serving_partner(partner.folder) as apps, TestClient(TestServer(apps.metrics)) as it:
        text = await (await it.get("/metrics")).text()
    for name in ("a", "default"):
        assert f'hubbub_partner_uploads_total{{maker="{name}",verdict="valid"}} 0.0' in text
    assert text.count("# TYPE hubbub_store_up ") == 1


async def test_each_maker_has_its_own_rate_limit(partner, add, ask):
    honest, hostile, trusted = add("honest"), add("hostile"), add("trusted", rate_limit=0)
    async with partner.running(rate_limit=10):
        for maker in (hostile, trusted):
            await maker.link.verify(maker.plan, [b""] * 200)
        status, text = await ask(hostile, "/metrics")
        assert (status, "This maker is over its rate limit of 10 a" in text) == (429, True)
        assert await works(honest) and await works(trusted)


async def test_each_maker_has_its_own_limit_on_locks(partner, add, ask):
    honest, hostile = add("honest"), partner.add("hostile")
    maker = SimpleNamespace(link=hostile)
    first, second = (hostile.plan(SCHEMA, label) for label in "12")
    async with partner.running(lock_limit=1):
        replies = [await ask(maker, route(it), bytes(it), "PUT") for it in (first, second, first)]
        assert [status for status, _ in replies] == [200, 400, 200]
        assert "its limit of 1 locks" in replies[1][1]
        assert await works(honest)


async def test_each_maker_has_its_own_disk_limit_which_parts_can_not_pass(partner, add, ask):
    honest, hostile = add("honest"), add("hostile", disk_limit=1)
    uploads = [hostile.upload() for _ in range(4)]
    async with partner.running():
        await hostile.verify(*uploads)
        fill_store(hostile, 1 << 20)
        with pytest.raises(PartnerError, match="its disk limit of 1 MiB"):
            await hostile.verify(hostile.upload())
        lock = hostile.partner.plan(SCHEMA, "newer")
        assert (await ask(hostile, route(lock), bytes(lock), "PUT"))[0] == 507
        first, second = await hostile.part(uploads[0]), await hostile.part(uploads[1])
        answer = await hostile.batch(first)  # what was verified can still be revealed
        fill_store(hostile, 1 << 20)
        for request in (hostile.part(uploads[2]), hostile.batch(second)):
            with pytest.raises(PartnerError, match="its disk limit"):
                await request
        assert await hostile.batch(first) == answer
        assert await works(honest)


async def test_no_maker_takes_more_of_the_disk_than_it_leaves(partner, add, monkeypatch):
    honest, hostile = add("honest"), add("hostile")
    disk = SimpleNamespace(disk_usage=lambda path: SimpleNamespace(free=1 << 20))
    monkeypatch.setattr("hubbub_partner._limits.shutil", disk)
    async with partner.running():
        fill_store(hostile, 1 << 20)
        with pytest.raises(PartnerError, match="its share of the disk"):
            await hostile.verify(hostile.upload())
        assert await works(honest)


async def test_bodies_that_never_arrive_hold_up_only_their_maker(partner, add, ask):
    honest, hostile, finish = add("honest"), add("hostile"), asyncio.Event()

    async def slow():
        yield b"x"
        await finish.wait()

    async with partner.running():
        path = route(hostile.plan, "verify")
        held = [asyncio.create_task(ask(hostile, path, slow())) for _ in range(AT_ONCE + 1)]
        status, text = await next(asyncio.as_completed(held))
        assert (status, f"limit of {AT_ONCE} requests at once" in text) == (503, True)
        assert await works(honest)
        finish.set()
        await asyncio.gather(*held)


async def test_a_flood_does_not_queue_ahead_of_another_maker(partner, add, ask, monkeypatch):
    honest, hostile = add("honest"), add("hostile")
    run, order, waiting, go = Workers.run, [], [], asyncio.Event()
    turn = _turns.Turns.turn

    async def noting(self, job, plan, *arguments):
        await go.wait()
        order.append(plan == honest.plan)
        return await run(self, job, plan, *arguments)

    async with partner.running():
        assert await works(honest) and await works(hostile)
        monkeypatch.setattr(Workers, "run", noting)
        monkeypatch.setattr(_turns.Turns, "turn", lambda *it: waiting.append(it[1]) or turn(*it))
        flood = msgpack.packb({"uploads": [b""] * 256})
        path = route(hostile.plan, "verify")
        sent = asyncio.gather(*(ask(hostile, path, io.BytesIO(flood)) for _ in range(8)))
        await eventually(lambda: len(waiting) >= 64)
        verifying = asyncio.create_task(honest.verify(honest.upload()))
        await eventually(lambda: "honest" in waiting)
        await asyncio.sleep(0.2)  # the flood's first job has then had more time than any other
        go.set()
        await asyncio.gather(sent, verifying)
    assert order.index(True) < len(order) / 2


async def test_turns_follow_the_time_used_and_idleness_saves_up_none(monkeypatch):
    now, order, turns = [0.0], [], _turns.Turns(1)
    monkeypatch.setattr(_turns, "time", SimpleNamespace(monotonic=lambda: now[0]))

    async def job(maker, seconds):
        async with turns.turn(maker):
            await asyncio.sleep(0)
            order.append(maker)
            now[0] += seconds

    for _ in range(101):
        await job("a", 1)
    order.clear()
    jobs = [asyncio.create_task(job(*each)) for each in [("a", 1)] * 9 + [("b", 3)] * 4]
    await asyncio.sleep(0)
    jobs.pop().cancel()
    await asyncio.gather(*jobs)
    assert "".join(order) == "abaaabaaabaa"  # each gets the same time, not as many turns


async def test_one_makers_long_jobs_leave_a_worker_for_the_others():
    turns, running, finish = _turns.Turns(2), [], asyncio.Event()

    async def job(maker):
        async with turns.long_turn(maker):
            running.append(maker)
            await finish.wait()

    jobs = asyncio.gather(*map(job, "aaab"))
    await asyncio.sleep(0)
    assert running == ["a", "b"]
    finish.set()
    await jobs


@pytest.mark.parametrize("loss", ["restored", "lost", "damaged", "key lost", "limits damaged"])
async def test_one_makers_loss_leaves_the_others_working(partner, maker, add, ask, loss):
    unlucky, other = add("unlucky"), add("other")
    folder = unlucky.partner.folder
    async with partner.running():
        pass
    store, earlier = folder / "partner.db", (folder / "partner.db").read_bytes()
    async with partner.running():
        assert await works(unlucky)
    {
        "restored": lambda: store.write_bytes(earlier),
        "lost": store.unlink,
        "damaged": lambda: store.write_bytes(b"junk" * 1000),
        "key lost": (folder / "partner.key").unlink,
        "limits damaged": lambda: (folder / "limits.json").write_text('{"disk": 1}'),
    }[loss]()
    async with partner.running():
        assert await works(other) and await works(maker)
        assert (await ask(None, "/readyz"))[0] == 200
        if loss in ("restored", "lost"):
            assert await unlucky.verify(unlucky.upload()) == ["partner_restored"]
        else:
            with pytest.raises(PartnerError, match="can't open this maker's files"):
                await unlucky.verify(unlucky.upload())
            assert "hubbub_store_up 0.0" in (await ask(unlucky, "/metrics"))[1]


@pytest.mark.parametrize("sound_bytes", [0, 100], ids=["no database", "malformed"])
async def test_the_advice_for_a_damaged_store_works(partner, add, caplog, sound_bytes):
    unlucky = add("unlucky")
    store = unlucky.partner.folder / "partner.db"
    async with partner.running():
        assert await works(unlucky)
    saved = store.read_bytes()
    store.write_bytes(saved[:sound_bytes].ljust(len(saved), b"x"))
    async with partner.running():
        assert "move the file away" in caplog.text
        assert "--store" not in caplog.text and "hubbub restore" not in caplog.text
    for file in list(store.parent.glob("partner.db*")):
        file.rename(file.with_name(f"damaged-{file.name}"))
    async with partner.running():
        assert await unlucky.verify(unlucky.upload()) == ["partner_restored"]


async def test_a_store_lost_while_it_runs_is_made_again(partner, maker, add, ask, caplog):
    unlucky = add("unlucky")
    async with partner.running():
        assert await works(unlucky)
        (unlucky.partner.folder / "partner.db").unlink()
        await eventually(lambda: "lost or restored" in caplog.text)
        await until_ready(ask, unlucky)
        assert await unlucky.verify(unlucky.upload()) == ["partner_restored"]
        assert await works(maker)


async def test_a_copied_folder_can_not_reveal_an_upload_again(partner, maker, add, caplog):
    original = add("a")
    upload, copy = original.upload(), partner.folder / "makers" / "0-copy"
    shutil.copytree(original.partner.folder, partner.folder / "aside")
    async with partner.running():
        await original.reveal(upload)
    (partner.folder / "aside").rename(copy)
    async with partner.running():
        with pytest.raises(PartnerError, match="can't open"):
            await original.verify(upload)
        assert await works(maker)
    assert "0-copy and a have the same" in caplog.text


async def test_a_new_secret_needs_no_restart(partner, add, session):
    maker = add("a")
    async with partner.running():
        leaked, pairing = maker.link, dataclasses.replace(maker.link.pairing, secret=b"n" * 32)
        maker.partner.pairing_path.write_text(json.dumps(pairing.stored()))
        maker.link = PartnerLink(session, pairing)
        assert await works(maker)
        with pytest.raises(PartnerError, match="refuses the pairing secret"):
            await leaked.introduce(maker.plan)


async def test_a_maker_that_was_idle_is_served(partner, maker, monkeypatch):
    rests, rest = [], _upkeep.Upkeep._rest
    monkeypatch.setattr(_upkeep, "_UPKEEP_EVERY", 0.01)
    monkeypatch.setattr(_upkeep, "_IDLE_AFTER", 0.05)
    monkeypatch.setattr(_upkeep.Upkeep, "_rest", lambda self: rests.append(self) or rest(self))
    upload = maker.upload()
    async with partner.running():
        await maker.verify(upload)
        rests.clear()
        await eventually(lambda: len(rests) >= 2)
        assert (await maker.batch(await maker.part(upload))).uploads == 1
