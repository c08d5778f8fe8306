"""The loop that tallies, and answering a query from a store.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""

from hubbub_aggregator._deleting import count_uploads, delete_app, delete_periods
from hubbub_aggregator._loop import run_aggregator, tally_pending
from hubbub_aggregator._publishing import check_compatible, publish

__all__ = [
    "check_compatible",
    "count_uploads",
    "delete_app",
    "delete_periods",
    "publish",
    "run_aggregator",
    "tally_pending",
]
