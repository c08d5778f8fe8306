"""A real partner on a free port, in this process or in its own."""

import contextlib
import re
import time

from hubbub.exchange.pairing import Pairing
from hubbub_collector import bind, listening
from hubbub_partner import OwnLimits, PartnerLimits, add_maker, create_partner, serving_partner
from hubbub_store.clock import Uptime
from tests.support.plans import NOTES, SECURE, plan_of
from tests.support.programs import free_port
from tests.support.servers import Server

NAME = "Example Foundation"


class Partner:
    """Its folder, which outlasts any number of starts. `clock` may be replaced while it runs.

    Moving the clock means that time has passed, unless `uptime` is replaced too.
    """

    def __init__(self, folder):
        self.folder = folder
        self.pairing_path = folder / "pairing.json"
        self.pairing = Pairing.load(self.pairing_path)
        self.url = self.pairing.url
        self.port = int(re.search(r":(\d+)$", self.url)[1])
        self.clock = time.time
        self.uptime = lambda: Uptime("the test", self.clock())

    @classmethod
    async def create(cls, folder):
        await create_partner(folder, NAME, f"http://127.0.0.1:{free_port()}")
        return cls(folder)

    def add(self, name, **limits):
        """Add a maker, and return the partner as that maker knows it. Only this one can run."""
        add_maker(self.folder, name, OwnLimits(**limits))
        return Partner(self.folder / "makers" / name)

    def plan(self, schema=NOTES, label=None):
        """A secure plan that names this partner. `schema` needs no [secure] table."""
        secure = "" if "[secure]" in schema else SECURE
        return plan_of(schema + secure, label, self.pairing.public())

    @contextlib.asynccontextmanager
    async def running(self, **limits):
        limits = PartnerLimits(**{"workers": 0, **limits})
        times = (lambda: self.clock(), lambda: self.uptime())
        async with serving_partner(self.folder, None, limits, *times) as apps:
            with bind("127.0.0.1", self.port) as listener:
                async with listening(apps.public, listener):
                    yield self

    def process(self, *flags):
        """`hubbub partner serve`, as a `Server`."""
        return Server("partner", "serve", "--port", self.port, *flags, cwd=self.folder)


@contextlib.asynccontextmanager
async def running_partner(folder, **limits):
    partner = await Partner.create(folder)
    async with partner.running(**limits):
        yield partner
