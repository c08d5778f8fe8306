"""The loop that tallies, and answering a query from a store.

An entry of the queue goes through `_loop`, `_tallying` and `_summing` into the cell layer,
`_cells`. A query comes back from it through `_reading` to `_answering` or `_comparing`, or for
exact counts to `_counting`. `secure` reveals what waits for a partner.

Internal to Hubbub: use it through the `hubbub` command and the HTTP routes.
"""

from hubbub_aggregator._answering import answer
from hubbub_aggregator._comparing import compare, find_changes
from hubbub_aggregator._counting import activity, adoption, count_devices, releases
from hubbub_aggregator._deleting import count_uploads, delete_app, delete_periods
from hubbub_aggregator._loop import run_aggregator, tally_pending
from hubbub_aggregator._publishing import check_compatible, publish, publish_all
from hubbub_aggregator._reading import tallies
from hubbub_aggregator._sharing import sharing_reads

__all__ = [
    "activity",
    "adoption",
    "answer",
    "check_compatible",
    "compare",
    "count_devices",
    "count_uploads",
    "delete_app",
    "delete_periods",
    "find_changes",
    "publish",
    "publish_all",
    "releases",
    "run_aggregator",
    "sharing_reads",
    "tallies",
    "tally_pending",
]
