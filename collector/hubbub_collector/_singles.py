"""Requests that each hold one upload, as a device's usually does, are taken together.

Those of one turn of the event loop are checked and stored like one request with many uploads, so
the cost of starting on a request is paid once for all of them.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from hubbub_collector._receipt import IntakeReceipt


class SingleUploads:
    def __init__(self, take: Callable[[list[Any]], Awaitable[IntakeReceipt]]) -> None:
        self._take = take
        self._uploads: list[Any] = []
        self._taking: asyncio.Task[IntakeReceipt] | None = None

    async def add(self, upload: Any) -> IntakeReceipt:
        """Check and store an upload with the others of this turn, and return its own receipt.

        All callers await one task. That is safe, because a sender that hangs up cancels no handler.
        """
        if self._taking is None:
            self._taking = asyncio.create_task(self._take_all())
        position = len(self._uploads)
        self._uploads.append(upload)
        return (await self._taking).of_one(position)

    async def _take_all(self) -> IntakeReceipt:
        uploads, self._uploads, self._taking = self._uploads, [], None
        return await self._take(uploads)
