"""The errors that every kind of store words alike."""

from hubbub_store._protocol import LEASE, StoreError


def in_use(store: str) -> StoreError:
    """Make the error for a restore into a store that has plans."""
    return StoreError(
        f"{store}: the store is in use, as it has plans. Restore into an empty one, or first "
        "remove each app with `hubbub delete --app`."
    )


def claimed(store: str) -> StoreError:
    """Make the error for a restore into a store that another restore holds."""
    return StoreError(
        f"{store}: another restore is running. If it was killed, try again in {LEASE} seconds."
    )


def half_restored(store: str) -> StoreError:
    """Make the error for publishing to a store whose restore has not finished."""
    return StoreError(
        f"{store}: a restore has not finished. Wait for it, or run `hubbub restore` again."
    )
