"""The files kept for one maker: a key, the counter beside it, and the two that the maker gets."""

import contextlib
import json
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from hubbub.core.secure.envelope import new_private_key, public_key
from hubbub.core.secure.verify import VERIFY_KEY_LENGTH
from hubbub.exchange.pairing import Pairing
from hubbub_store.files import replace_durably

KEY, COUNTER, PUBLIC, PAIRING = "partner.key", "partner.counter", "partner.json", "pairing.json"
STORE, LIMITS = "partner.db", "limits.json"
REMOVING = "removing"  # an empty file that tells a running partner to let go of the maker
_PRIVATE = 0o600


class FolderError(Exception):
    """A file of the partner's is missing or unusable. The message names it and the fix."""


class InUse(FolderError):
    """A running partner holds the folder or the key."""


class PartnerKeys(NamedTuple):
    private_key: bytes
    pairing: Pairing


class _KeyFile(msgspec.Struct):
    format: Literal[1]
    private_key: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class RevealCounter(msgspec.Struct, kw_only=True):
    """How far the store had come at the last reveal."""

    format: Literal[1] = 1
    reveals: int
    token: str  # drawn for each reveal, so that two histories of one length differ
    latest_start: int  # of any period that was revealed


FIRST_COUNTER = RevealCounter(reveals=0, token="", latest_start=-1)


def claim_folder(folder: Path, store: Path) -> None:
    """Make the folder if need be, and see that a new partner would replace nothing."""
    for path in (*(folder / file for file in (KEY, COUNTER, PUBLIC, PAIRING)), store):
        if os.path.lexists(path):
            raise FolderError(
                f"{path} exists, and apps may rely on it. To make another partner, use an empty "
                "folder."
            )
    with naming_the_file():
        folder.mkdir(0o700, parents=True, exist_ok=True)


def write_keys(folder: Path, name: str, url: str) -> Pairing:
    """Draw the keys and write the files. The key comes last, so one that is there has the rest."""
    private_key = new_private_key()
    secret, verify_key = secrets.token_bytes(32), secrets.token_bytes(VERIFY_KEY_LENGTH)
    pairing = Pairing(name, url, public_key(private_key), secret, verify_key)
    with naming_the_file():
        write_counter(folder, FIRST_COUNTER)
        write_file(folder / PAIRING, pairing.stored())
        write_file(folder / PUBLIC, pairing.public(), 0o644)
        write_file(folder / KEY, _KeyFile(1, private_key.hex()))
    return pairing


@contextlib.contextmanager
def holding_keys(folder: Path) -> Iterator[PartnerKeys]:
    """Read the keys, and keep any other server out of the folder until the block ends."""
    path = folder / KEY
    if not os.path.lexists(path):
        raise FolderError(f"There is no {KEY} in {folder.absolute()}. Put its backup there.")
    with locked(path):
        with naming_the_file():
            text = path.read_bytes()
        try:
            private_key = bytes.fromhex(msgspec.json.decode(text, type=_KeyFile).private_key)
        except msgspec.DecodeError:
            raise FolderError(f"{path} is damaged, or from a newer release of Hubbub.") from None
        pairing = Pairing.load(folder / PAIRING)
        if pairing.public_key != public_key(private_key):
            raise FolderError(f"{folder / PAIRING} belongs to another key than {path}.")
        yield PartnerKeys(private_key, pairing)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock on a key or a folder until the block ends, or raise `InUse`."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with naming_the_file():
                descriptor = os.open(path, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InUse(f"Another partner is running, and uses {path.absolute()}.") from None
        yield


def make_private(path: Path) -> None:
    """Make an empty file if there is none. SQLite gives its log the same mode."""
    with naming_the_file():
        os.close(os.open(path, os.O_CREAT | os.O_RDONLY, _PRIVATE))


def read_counter(folder: Path) -> RevealCounter | None:
    """Read the counter file, or return None if it is missing or damaged."""
    with naming_the_file():
        try:
            return msgspec.json.decode((folder / COUNTER).read_bytes(), type=RevealCounter)
        except (FileNotFoundError, msgspec.DecodeError):
            return None


def write_counter(folder: Path, counter: RevealCounter) -> None:
    """Replace the counter file, and return once the disk has it."""
    with naming_the_file():
        write_file(folder / COUNTER, counter)


def write_file(path: Path, contents: object, mode: int = _PRIVATE) -> None:
    """Replace a file whole, and return only once the disk has it."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        text = json.dumps(msgspec.to_builtins(contents), indent=2, ensure_ascii=False)
        file.write(f"{text}\n".encode())
    replace_durably(draft, path)


@contextlib.contextmanager
def naming_the_file() -> Iterator[None]:
    """Turn an `OSError` in the block into a `FolderError` that names the file."""
    try:
        yield
    except OSError as error:
        raise FolderError(
            f"{error.filename or 'A file'}: {error.strerror}. The partner must be able to read and "
            "write in its folder."
        ) from None
