"""The makers that a running partner serves, kept in step with its folder."""

import asyncio
import hashlib
import logging
import os
from collections import defaultdict
from pathlib import Path

from hubbub.core.secure.trust import fingerprint
from hubbub.exchange.pairing import Pairing
from hubbub_partner._folder import REMOVING, FolderError
from hubbub_partner._maker import Maker, SharedByMakers
from hubbub_partner._places import Place, places_in

log = logging.getLogger("hubbub.partner")

_LOOK_EVERY = 1.0


class Makers:
    """Opens the makers that appear in the folder, and closes those that go."""

    def __init__(self, folder: Path, store: Path | None, shared: SharedByMakers) -> None:
        self._folder, self._store, self._shared = folder, store, shared
        self.by_name: dict[str, Maker] = {}
        self._by_secret: dict[bytes, Maker] = {}
        self._by_fingerprint: dict[str, Pairing] = {}
        self._changing = asyncio.Lock()

    def with_secret(self, authorization: str) -> Maker | None:
        """Find the maker whose secret is in this Authorization header."""
        return self._by_secret.get(_digest(authorization))

    def with_fingerprint(self, digits: str) -> Pairing | None:
        """Find the pairing whose key has this fingerprint, given without spaces."""
        return self._by_fingerprint.get(digits)

    async def refresh(self) -> None:
        """Bring the makers in line with the folder. One maker's trouble stops no other."""
        async with self._changing:
            places = self._places()
            leaving = [self.by_name.pop(name) for name in self.by_name.keys() - places.keys()]
            self._index()
            for maker in leaving:
                await maker.close()
                log.info("The maker %s was removed.", maker.place.name)
            for name, place in places.items():
                if name not in self.by_name:
                    self.by_name[name] = Maker(place, self._shared)
                await self.by_name[name].follow_files()
            copies = self._copies()
            for name, maker in self.by_name.items():
                await (maker.suspend(copies[name]) if name in copies else maker.open())
            self._index()

    async def keep_refreshing(self) -> None:
        """Refresh every second, until the task is cancelled."""
        reported = ""
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            try:
                await self.refresh()
                reported = ""
            except FolderError as error:
                if str(error) != reported:
                    log.error("%s", reported := str(error))

    async def close(self) -> None:
        """Close every maker."""
        async with self._changing:
            for maker in self.by_name.values():
                await maker.close()

    def _places(self) -> dict[str, Place]:
        found = places_in(self._folder, self._store)
        return {each.name: each for each in found if not os.path.lexists(each.folder / REMOVING)}

    def _copies(self) -> dict[str, FolderError]:
        """Find the makers that share a key or a secret, none of which may be served.

        Two stores under one key could each reveal the same upload, and there is no telling which
        of them is the stale copy.
        """
        holders = defaultdict(list)
        for name, maker in self.by_name.items():
            if maker.pairing:
                holders["key", maker.pairing.public_key].append(name)
                holders["secret", maker.pairing.secret].append(name)
        return {
            name: FolderError(f"{' and '.join(names)} have the same {what}. Remove the copy.")
            for (what, _), names in holders.items()
            if len(names) > 1
            for name in names
        }

    def _index(self) -> None:
        paired = [(maker.pairing, maker) for maker in self.by_name.values() if maker.pairing]
        self._by_secret = {_digest(pairing.authorization): maker for pairing, maker in paired}
        self._by_fingerprint = {
            fingerprint(pairing.public_key).replace(" ", ""): pairing for pairing, _ in paired
        }


def _digest(authorization: str) -> bytes:
    """Secrets are looked up by their hash, so the time that it takes tells nothing about them."""
    return hashlib.sha256(authorization.encode(errors="replace")).digest()
