"""The Lua scripts in lua/. Redis runs each without interruption, and logs it as one write."""

import hashlib
from collections.abc import Sequence
from importlib.resources import files

Command = tuple[bytes | str | int | float, ...]
SOURCES: dict[str, str] = {}  # by SHA-1


def _read(name: str) -> str:
    return (files(__package__) / "lua" / f"{name}.lua").read_text(encoding="utf-8")


class Script:
    def __init__(self, name: str) -> None:
        flags, body = _read(name).split("\n", 1)
        source = f"{flags}\n{_read('shared')}\n{body}"
        self._sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
        SOURCES[self._sha] = source

    def __call__(self, keys: Sequence[bytes], *arguments: bytes | str | int | float) -> Command:
        return ("EVALSHA", self._sha, len(keys), *keys, *arguments)


APPEND = Script("append")
TAKE = Script("take")
COMMIT = Script("commit")
REQUEUE = Script("requeue")
HOLD = Script("hold")
MEMBERS = Script("members")
PUBLISH = Script("publish")
CLAIM = Script("claim")
FORCE = Script("force")
PARCELS = Script("parcels")
FREEZE = Script("freeze")
FORMAT = Script("format")
WRITABLE = Script("writable")
