"""A store as it looks to a reader who may know of one app only.

Every query and page learns which apps exist from `plans`, and reads cells by those plans' digests.
So hiding the other apps here hides them from all lists, figures and error messages at once.
"""

import asyncio
from typing import cast

from hubbub import Plan
from hubbub_store._protocol import Note, QueueBacklog, Rejections, Store
from hubbub_store.clock import CLOCK_TOPIC

# These are about the store itself, or need a digest from `plans`. The view has no other method, so
# one that is added to `Store` can't reveal another app before someone has thought about it.
_PASSED_ON = {
    "address",
    "check_writable",
    "ping",
    "read_cells",
    "read_many",
    "read_parcels",
    "shards",
    "warnings",
}


def view_of_app(store: Store, app: str) -> Store:
    """Return a read-only view of `store` that holds only what belongs to `app`."""
    return cast(Store, _AppView(store, app))


class _AppView:
    def __init__(self, store: Store, app: str) -> None:
        self._store, self._app = store, app

    def __getattr__(self, name: str) -> object:
        if name not in _PASSED_ON:
            raise AttributeError(f"A view of one app has no {name}.")
        return getattr(self._store, name)

    async def plans(self) -> list[Plan]:
        return [plan for plan in await self._store.plans() if plan.app == self._app]

    async def rejections(self) -> list[Rejections]:
        """Leave out the uploads that name no app, too, since they may be another app's."""
        return [each for each in await self._store.rejections() if each.app == self._app]

    async def notes(self, prefix: str) -> list[Note]:
        notes = await self._store.notes(prefix)
        return [it for it in notes if it.app == self._app or it.topic.startswith(CLOCK_TOPIC)]

    async def backlog(self) -> QueueBacklog:
        """Count the app's uploads at the heads of the queues, which is all of them unless the
        aggregator is far behind. The lag is the whole store's, or 0 if none of the app's waits.
        """
        whole = await self._store.backlog()
        if not whole.uploads:
            return QueueBacklog(0, 0.0)
        digests = {plan.digest for plan in await self.plans()}
        heads = await asyncio.gather(*map(self._store.take, range(self._store.shards)))
        entries = [entry for head in heads for entry in head.entries]
        own = sum(entry.uploads for entry in entries if entry.digest in digests)
        # Behind the heads there may be more of the app's, so there the lag must not be hidden.
        may_wait = own or sum(entry.uploads for entry in entries) < whole.uploads
        return QueueBacklog(own, whole.lag if may_wait else 0.0)
