"""A real partner that lasts only for a trial, on loopback."""

import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from hubbub_collector import bind, listening
from hubbub_partner import PartnerKeys, PartnerLimits, create_partner, holding_keys, serving_partner

_HOST = "127.0.0.1"


@contextlib.asynccontextmanager
async def trial_partner(name: str, workers: int | None = 0) -> AsyncIterator[PartnerKeys]:
    """Run a partner for the length of the block, and yield its keys. The keys and the partner's
    store are deleted when the block ends.
    """
    with tempfile.TemporaryDirectory(prefix="hubbub-partner-") as path, bind(_HOST, 0) as listener:
        folder = Path(path)
        await create_partner(folder, name, f"http://{_HOST}:{listener.getsockname()[1]}")
        with holding_keys(folder) as keys:
            pass
        limits = PartnerLimits(keep_days=366, rate_limit=0, workers=workers)
        async with serving_partner(folder, limits=limits) as apps, listening(apps.public, listener):
            yield keys
