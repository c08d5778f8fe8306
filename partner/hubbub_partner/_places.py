"""Where each maker's files are.

Every maker has the same files (see `_folder`). Those of the maker called `default` are in the
partner's folder itself, and those of any other are in makers/NAME.
"""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from hubbub.exchange.pairing import Pairing, checked_name, checked_url
from hubbub_partner._folder import KEY, PAIRING, PUBLIC, STORE, FolderError, naming_the_file

DEFAULT_MAKER = "default"
MAKERS = "makers"
_MAKER_NAME = re.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,62}")


class Place(NamedTuple):
    """One maker's name, the folder with its key, and its store."""

    name: str
    folder: Path
    store: Path


class Identity(NamedTuple):
    """Who the partner is, to all its makers."""

    name: str
    url: str


def checked_maker_name(name: str) -> str:
    """Return a maker's name. Raises `ValueError` unless it is safe as a folder's name."""
    if not _MAKER_NAME.fullmatch(name):
        raise ValueError(
            "a maker's name has up to 63 letters, digits, dots, hyphens and underscores, and "
            "starts with a letter or a digit."
        )
    return name


def places_in(folder: Path, store: Path | None = None) -> list[Place]:
    """List the makers of the partner in `folder`. `store` is that of the default maker.

    The other stores are in a folder makers/NAME beside it, and so on the same disk.
    """
    store = store or folder / STORE
    with naming_the_file():
        names = sorted(os.listdir(folder / MAKERS)) if (folder / MAKERS).exists() else []
        added = [
            Place(name, folder / MAKERS / name, store.parent / MAKERS / name / store.name)
            for name in names
            if _MAKER_NAME.fullmatch(name)
            and name != DEFAULT_MAKER
            and (folder / MAKERS / name).is_dir()
        ]
    has_default = any(os.path.lexists(folder / file) for file in (KEY, PAIRING))
    return [Place(DEFAULT_MAKER, folder, store), *added] if has_default else added


def identity_of(folder: Path) -> Identity:
    """Read the partner's name and URL. Raises `FolderError` or `PairingError`."""
    path = folder / PUBLIC
    if path.exists():
        with naming_the_file():
            try:
                fields = json.loads(path.read_bytes())
                return Identity(checked_name(fields["name"]), checked_url(fields["url"]))
            except (ValueError, LookupError, TypeError, AttributeError):
                raise FolderError(
                    f"{path} is damaged. Delete it, and the partner's name and URL are taken from "
                    f"a {PAIRING}."
                ) from None
    # A folder that was rebuilt from a backup has only the keys and the pairings.
    for place in places_in(folder):
        if (place.folder / PAIRING).exists():
            pairing = Pairing.load(place.folder / PAIRING)
            return Identity(pairing.name, pairing.url)
    raise FolderError(
        f"There is no {KEY} in {folder.absolute()}. Run this in the partner's folder, or make one "
        "with `hubbub partner init`."
    )
