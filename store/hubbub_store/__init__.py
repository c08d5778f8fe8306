"""Plans, uploads and tallies at rest, in Redis or SQLite.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""

from hubbub_store._ids import DIGITS
from hubbub_store._open import is_url, opened
from hubbub_store._protocol import (
    LEASE,
    TAKE_BYTES,
    TAKE_ENTRIES,
    Backlog,
    Batch,
    Cells,
    Entry,
    Ids,
    Rejections,
    Store,
    Stored,
    StoreError,
)
from hubbub_store._rows import COMBINATION_LENGTH, RowLayout

__all__ = [
    "COMBINATION_LENGTH",
    "DIGITS",
    "LEASE",
    "TAKE_BYTES",
    "TAKE_ENTRIES",
    "Backlog",
    "Batch",
    "Cells",
    "Entry",
    "Ids",
    "Rejections",
    "RowLayout",
    "Store",
    "StoreError",
    "Stored",
    "is_url",
    "opened",
]
