"""The errors that every kind of store words alike."""

from hubbub_store._protocol import LEASE, STORE_FORMAT, StoreError


def newer_format(store: str, found: object, newest: int = STORE_FORMAT) -> StoreError:
    return StoreError(
        f"{store}: the store has format {found!s:.20}, and this Hubbub reads up to "
        f"format {newest}. Upgrade Hubbub."
    )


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
