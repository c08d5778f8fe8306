"""Making a partner, and adding and removing its makers. A running partner follows the files."""

import asyncio
import contextlib
import os
import tempfile
import time
from pathlib import Path

from hubbub.exchange.pairing import Pairing, checked_name, checked_url
from hubbub_partner._folder import (
    COUNTER,
    KEY,
    LIMITS,
    PAIRING,
    REMOVING,
    STORE,
    FolderError,
    InUse,
    claim_folder,
    locked,
    make_private,
    naming_the_file,
    write_file,
    write_keys,
)
from hubbub_partner._limits import OwnLimits
from hubbub_partner._places import (
    DEFAULT_MAKER,
    MAKERS,
    Place,
    checked_maker_name,
    identity_of,
    places_in,
)
from hubbub_partner._tables import SCHEMA
from hubbub_store.database import Database

_REMOVED = "removed"
_PATIENCE = 60.0  # seconds for which `remove_maker` waits for a running partner


async def create_partner(folder: Path, name: str, url: str, store: Path | None = None) -> Pairing:
    """Write a new partner's files. Raises `FolderError`, `StoreError` or `ValueError`."""
    name, url, store = checked_name(name), checked_url(url), store or folder / STORE
    claim_folder(folder, store)
    make_private(store)
    await (await Database.open(str(store), SCHEMA)).close()
    return await asyncio.to_thread(write_keys, folder, name, url)


def add_maker(folder: Path, name: str, limits: OwnLimits | None = None) -> Pairing:
    """Write a new maker's files in makers/NAME. The partner makes its store on first serving it.

    Raises `FolderError`, `PairingError` or `ValueError`.
    """
    identity, target = identity_of(folder), folder / MAKERS / checked_maker_name(name)
    if name == DEFAULT_MAKER:
        raise FolderError(
            f"{name} is the maker that `hubbub partner init` makes. Use another name."
        )
    if os.path.lexists(target):
        raise FolderError(f"{target} exists, and apps may rely on it. Use another name.")
    with naming_the_file():
        target.parent.mkdir(0o700, exist_ok=True)
        # No maker's name starts with a dot, so a running partner sees all of the files or none.
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as draft:
            if limits and limits != OwnLimits():
                write_file(Path(draft, LIMITS), limits)
            pairing = write_keys(Path(draft), *identity)
            os.rename(draft, target)
    return pairing


def remove_maker(folder: Path, name: str, store: Path | None = None) -> list[Path]:
    """Stop serving a maker, and move its files aside. Return the folders that then hold them.

    Nothing is deleted, because shipped apps name the key, and a mistyped name must be undoable.
    Raises `FolderError` or `PairingError`.
    """
    identity_of(folder)
    store = store or folder / STORE
    place = next((each for each in places_in(folder, store) if each.name == name), None)
    if place is None:
        raise FolderError(f"There is no maker called {name}. `hubbub partner list` names them.")
    aside = Path(_REMOVED, f"{name}-{time.time_ns()}")
    keys_to, store_to = folder / aside, store.parent / aside
    with naming_the_file():
        (place.folder / REMOVING).touch()
        _wait_until_closed(place)
        if name == DEFAULT_MAKER:  # partner.json stays, as it has the partner's name and URL
            _move([place.folder / file for file in (COUNTER, LIMITS, PAIRING, KEY)], keys_to)
            (place.folder / REMOVING).unlink()
        else:
            keys_to.parent.mkdir(0o700, exist_ok=True)
            place.folder.rename(keys_to)
            (keys_to / REMOVING).unlink()
        _move([Path(f"{place.store}{ending}") for ending in ("", "-wal", "-shm")], store_to)
        return sorted({each.resolve() for each in (keys_to, store_to) if each.exists()})


def _wait_until_closed(place: Place) -> None:
    """Wait for a running partner to see the `REMOVING` file, close the store and free the key."""
    deadline = time.monotonic() + _PATIENCE
    while (place.folder / KEY).exists():
        with contextlib.suppress(InUse), locked(place.folder / KEY):
            return
        if time.monotonic() > deadline:
            raise FolderError(f"The partner still serves {place.name}. Stop it, and try again.")
        time.sleep(0.05)


def _move(files: list[Path], folder: Path) -> None:
    for file in filter(Path.exists, files):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        file.rename(folder / file.name)
