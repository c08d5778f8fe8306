"""Lists that are too long for memory, and are read many times from the start."""

import os
import pickle
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import IO, Any

_CHUNK = 500


class Spool:
    """Lists by key, in one temporary file that nothing else writes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets: dict[Hashable, list[int]] = defaultdict(list)
        self._newest: dict[Hashable, list[Any]] = defaultdict(list)

    def add(self, key: Hashable, value: object) -> None:
        """Append `value` to the list that has this key."""
        newest = self._newest[key]
        newest.append(value)
        if len(newest) == _CHUNK:
            self._offsets[key].append(self._file.seek(0, os.SEEK_END))
            pickle.dump(newest, self._file, pickle.HIGHEST_PROTOCOL)
            newest.clear()

    def read(self, key: Hashable) -> Iterator[Any]:
        """Yield the values of the list that has this key, in the order in which they were added."""
        for offset in self._offsets[key]:
            self._file.seek(offset)
            yield from pickle.load(self._file)
        yield from self._newest[key]
