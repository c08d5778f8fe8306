"""A maker that speaks to a partner by hand, one request at a time, and need not be honest."""

import time

import msgpack

import hubbub
from hubbub.core.secure.verify import Header, maker_share, signed
from hubbub.exchange.messages import Batch, BatchPart
from hubbub.exchange.sums import elements
from hubbub_aggregator.secure import PartnerLink

SCHEMA = """
app = "notes"
epsilon = 1.0
period = "day"
send = "early"
count_devices = true

[segments]
os = ["linux", "macos"]

[metrics.theme]
type = "choice"
items = ["light", "dark"]

[metrics.crashed]
type = "flag"
period = "month"
"""


class Held:
    """An upload as the maker's server holds it."""

    def __init__(self, body):
        _, _, self.id, self.start, self.segments, self.reports, self.marks, self.envelope = (
            msgpack.unpackb(body, strict_map_key=False)
        )


class Maker:
    def __init__(self, session, partner, schema=SCHEMA):
        self.partner = partner
        self.link = PartnerLink(session, partner.pairing)
        self.plan = partner.plan(schema)

    def upload(self, at=None, **values):
        return Held(hubbub.seal(self.plan, values, {"os": "linux"}, at or time.time()))

    def shares(self, upload, plan=None, **changes):
        """The request for the partner, and the maker's output shares."""
        told = {**vars(upload), **changes}
        header = Header(told["id"], told["start"], told["segments"], told["marks"])
        key = self.link.pairing.verify_key
        return maker_share(plan or self.plan, key, header, told["reports"], told["envelope"])

    async def verify(self, *uploads, plan=None, **changes):
        requests = [self.shares(upload, plan, **changes)[0] for upload in uploads]
        reply = await self.link.verify(plan or self.plan, requests)
        return [verdict.value for verdict in reply.verdicts]

    async def part(self, *uploads, period="day", plan=None):
        part = BatchPart(period, uploads[0].start, b"".join(upload.id for upload in uploads))
        await self.link.send_part(plan or self.plan, part)
        return part.name((plan or self.plan).sha256)

    async def batch(self, *parts, plan=None):
        return await self.link.reveal(plan or self.plan, Batch(list(parts)))

    async def reveal(self, *uploads, period="day"):
        assert await self.verify(*uploads) == ["valid"] * len(uploads)
        return await self.batch(await self.part(*uploads, period=period))

    def learned(self, answer, uploads, index):
        """All that a maker who adds no noise of its own can work out from an answer."""
        own = [self.shares(upload)[1][index] for upload in uploads]
        columns = zip(elements(answer.shares[index]), *own, strict=True)
        return [signed(sum(column), self.plan.shared[index].modulus) for column in columns]
