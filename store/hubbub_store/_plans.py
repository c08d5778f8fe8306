"""Parsing each stored plan once."""

from collections.abc import Awaitable, Callable, Sequence

from hubbub import Plan, PlanError
from hubbub_store._protocol import StoreError


class PlanCache:
    def __init__(self, store: str, read_lock: Callable[[bytes], Awaitable[bytes | None]]) -> None:
        self._store = store
        self._read_lock = read_lock
        self._parsed: dict[bytes, Plan] = {}

    async def plans(self, digests: Sequence[bytes]) -> list[Plan]:
        """Return the plans with these digests, leaving out any that has just been deleted."""
        found = {}
        for digest in digests:
            if plan := self._parsed.get(digest):
                found[digest] = plan
            elif lock := await self._read_lock(digest):
                try:
                    found[digest] = Plan(lock, f"plan {digest.hex()[:8]}")
                except PlanError as error:
                    raise StoreError(f"{self._store}: {error}") from None
        self._parsed = found
        return list(found.values())
