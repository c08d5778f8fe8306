"""What backups need to know of cells and parcels."""

from hubbub_aggregator._cells import restore_cells, uploads_in
from hubbub_aggregator.secure import standby_mark
from hubbub_aggregator.secure._parcels import closed
from hubbub_analysis.words import counted
from hubbub_store import Parcels
from hubbub_store.backup import CellCounting, Contents


def summary(contents: Contents) -> str:
    """Say in a few words how many uploads and plans a backup holds, and of which apps."""
    apps = ", ".join(sorted({plan.app for plan in contents.plans})) or "no app"
    uploads, plans = counted(contents.uploads, "upload"), counted(len(contents.plans), "plan")
    return f"{uploads} and {plans} of {apps}"


def _restored(parcels: Parcels) -> Parcels:
    """The partner may have revealed a part since, and would refuse new uploads that joined it."""
    return Parcels(parcels.digest, {closed(key): value for key, value in parcels.values.items()})


COUNTING = CellCounting(uploads_in, restore_cells, _restored, standby_mark)
