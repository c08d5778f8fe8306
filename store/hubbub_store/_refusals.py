"""The errors that every kind of store words alike."""

from hubbub_store._protocol import LEASE, StoreError


def in_use(store: str) -> StoreError:
    return StoreError(
        f"{store}: the store is in use, as it has plans. Restore into an empty one, or first "
        "remove each app with `hubbub delete --app`."
    )


def claimed(store: str) -> StoreError:
    return StoreError(
        f"{store}: another restore is running. If it was killed, try again in {LEASE} seconds."
    )


def half_restored(store: str) -> StoreError:
    return StoreError(
        f"{store}: a restore has not finished. Wait for it, or run `hubbub restore` again."
    )
