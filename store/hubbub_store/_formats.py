"""The formats of a store and of its backups, and all that is done for an older one.

    1  Plans, the queue, cells, ids and rejection counts.
    2  Adds parcels, frozen cells, notes, and locks of later formats.
    3  Adds the clock record, the standby flag, deposits, and the lock on SQLite's log. Ids are
       kept until `ages_from` their period. A server that ignored these could lose uploads.

Each format only adds to the one before, so no stored byte is rewritten. A SQLite file gets the
tables that it lacks as it opens, and Redis makes a key when it is first written. Before this Hubbub
first writes to an older store, it marks the store with `FORMAT`, which older Hubbubs then refuse.
Reading a store, as a query or a backup does, leaves its format alone.
"""

from contextlib import suppress

from hubbub_store._protocol import NEVER_EXPIRES, Note, Store, StoreError

FORMAT = 3
_INHERITED_TOPIC = "intake:inherited until"


def check_format(store: str, found: object, newest: int = FORMAT) -> int:
    """Return the format that the store named `store` is marked with. `found` is that mark.

    Raise `StoreError` unless it is a format from 1 to `newest`.
    """
    for known in range(1, newest + 1):
        if str(found) == str(known):
            return known
    raise StoreError(
        f"{store}: the store has format {found!s:.20}, and this Hubbub reads up to "
        f"format {newest}. Upgrade Hubbub."
    )


async def inherited_until(store: Store) -> int:
    """Return the end of the newest period that the store held when this was first asked.

    Formats 1 and 2 kept an id only for `--max-age` after its own period. A collector must hold the
    periods before the returned time to that limit, or it could count a repeated upload twice.
    """
    for note in await store.notes(_INHERITED_TOPIC):
        return int(note.text)
    _, end = await store.newest_period() or (0, 0)
    with suppress(StoreError):  # a collector must start on a full store too
        await store.note([Note(_INHERITED_TOPIC, "", NEVER_EXPIRES, text=str(end))])
    return end
