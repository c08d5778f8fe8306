"""One partner process with many makers: its memory, and a maker's verifying time in a flood.

The partner is a real process on loopback, with its default number of verifiers and no rate limit,
so that only its sharing of the workers holds the flood back.
"""

import asyncio
import contextlib
import io
import json
import statistics
import time

import aiohttp
import psutil

from benchmarks.secure_servers import new_partner
from benchmarks.table import Table, at_most
from hubbub.exchange.messages import MAX_UPLOADS
from hubbub_partner._maker import AT_ONCE
from tests.support.makers import Maker

MAKERS, ROUNDS, REPEATS = 100, 3, 3
TOP = 'app = "notes"\nepsilon = 1.0\nperiod = "day"\n[segments]\nos = ["linux"]\n[metrics.used]\n'
ITEMS = json.dumps([f"item{at}" for at in range(30)])
SET = f'{TOP}type = "set"\nitems = {ITEMS}\nmax_items = 8\n'
VECTOR = f'{TOP}type = "vector"\nlength = 1000\nclip = 1.0\n'


async def idle_memory(partner, accounts):
    """Megabytes in the partner's main process, once each maker has revealed an upload.

    The verifiers are left out. Their memory is the same for any number of makers, and would make
    the ratio look better.
    """
    with partner.process() as server:
        async with aiohttp.ClientSession() as session:
            for account in accounts:
                maker = Maker(session, account, SET)
                await maker.reveal(maker.upload())
        return psutil.Process(server.process.pid).memory_info().rss / 1e6


def uploads_of(schema):
    """Make a flood of full requests to verify. Each copy of the upload is verified in full."""

    def prepare(session, account):
        maker = Maker(session, account, schema)
        requests = [maker.shares(maker.upload())[0]] * MAX_UPLOADS
        return lambda: maker.link.verify(maker.plan, requests)

    return prepare


def junk_locks(session, account):
    """Make a flood of locks that are as slow to parse as a body can be."""
    body = json.dumps([[]] * 1_000_000).encode()
    headers = {"Authorization": account.pairing.authorization}

    async def request():
        url = f"{account.url}/v1/locks/{'0' * 64}"
        async with session.put(url, data=io.BytesIO(body), headers=headers) as reply:
            assert (await reply.json())["reason"] == "bad_lock"

    return request


FLOODS = {"the same sets": uploads_of(SET), "vectors": uploads_of(VECTOR), "junk locks": junk_locks}


@contextlib.asynccontextmanager
async def flooding(request):
    """Keep as many requests under way as the partner allows one maker."""

    async def send():
        while True:
            await request()

    senders = [asyncio.create_task(send()) for _ in range(AT_ONCE)]
    try:
        await asyncio.sleep(1)
        yield
        assert not any(sender.done() for sender in senders)
    finally:
        for sender in senders:
            sender.cancel()


async def seconds_to_verify(maker, requests):
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        reply = await maker.link.verify(maker.plan, requests)
        times.append(time.perf_counter() - began)
        assert set(reply.verdicts) == {"valid"}
    return statistics.median(times)


async def alone_and_flooded(partner, flooder, flood):
    """The median seconds for one full request, alone and then in a flood."""
    with partner.process("--rate-limit", 0) as server:
        async with aiohttp.ClientSession() as session:
            maker = Maker(session, partner, SET)
            requests = [maker.shares(maker.upload())[0] for _ in range(MAX_UPLOADS)]
            await seconds_to_verify(maker, requests)  # starts the verifiers
            alone = await seconds_to_verify(maker, requests)
            async with flooding(flood(session, flooder)):
                flooded = await seconds_to_verify(maker, requests)
        server.process.kill()  # or it would first finish the flood's requests
    return alone, flooded


def main():
    table = Table("One partner process", ["Figure", "Baseline", "Measured", "Ratio"])
    with new_partner() as partner:
        one = asyncio.run(idle_memory(partner, [partner]))
        accounts = [partner, *(partner.add(f"maker{at}") for at in range(1, MAKERS))]
        many = asyncio.run(idle_memory(partner, accounts))
    cells = (
        f"MB with {MAKERS} idle makers, to one",
        f"{one:.0f}",
        f"{many:.0f}",
        f"{many / one:.2f}",
    )
    table.row(*cells, verdicts=[at_most(many / one, floor=2, goal=2)])
    for name, flood in FLOODS.items():
        with new_partner() as partner:
            flooder = partner.add("flooder")
            rounds = [
                asyncio.run(alone_and_flooded(partner, flooder, flood)) for _ in range(ROUNDS)
            ]
        alone, flooded = sorted(rounds, key=lambda times: times[1] / times[0])[ROUNDS // 2]
        table.row(
            f"ms to verify {MAX_UPLOADS} sets in a flood of {name}, to alone",
            f"{1e3 * alone:.0f}",
            f"{1e3 * flooded:.0f}",
            f"{flooded / alone:.2f}",
            verdicts=[at_most(flooded / alone, floor=3, goal=3)],
        )
    return table.met


if __name__ == "__main__":
    raise SystemExit(not main())
