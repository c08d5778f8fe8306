"""Plans, uploads and tallies at rest, in Redis or SQLite.

`backup` copies a store to a file and back, `clock` holds a server's clock against what a store has
seen, `tokens` keeps named tokens, and `database` is a durable SQLite file.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""

from hubbub_store._app_view import view_of_app
from hubbub_store._formats import inherited_until
from hubbub_store._open import is_url, opened
from hubbub_store._protocol import (
    LEASE,
    TAKE_BYTES,
    TAKE_ENTRIES,
    AppendResult,
    Cells,
    Ids,
    NewUploads,
    Note,
    ParcelPage,
    Parcels,
    QueueBacklog,
    QueueEntry,
    Rejections,
    Store,
    StoreError,
    Unavailable,
)
from hubbub_store._rows import (
    COMBINATION_LENGTH,
    NO_METRIC,
    RowLayout,
    layout_of,
    layouts_by_marks,
)

__all__ = [
    "COMBINATION_LENGTH",
    "LEASE",
    "NO_METRIC",
    "TAKE_BYTES",
    "TAKE_ENTRIES",
    "AppendResult",
    "Cells",
    "Ids",
    "NewUploads",
    "Note",
    "ParcelPage",
    "Parcels",
    "QueueBacklog",
    "QueueEntry",
    "Rejections",
    "RowLayout",
    "Store",
    "StoreError",
    "Unavailable",
    "inherited_until",
    "is_url",
    "layout_of",
    "layouts_by_marks",
    "opened",
    "view_of_app",
]
