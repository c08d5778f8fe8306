"""`hubbub snapshot`: a static site that is safe to make public.

Only `_freezing` reads tallies. It hides their exact counts with `_jitter`, and stores a summary of
each finished period for good (`_summaries`). The other modules see only those summaries and the
locks. So whatever they compute, and however often, reveals no more than the summaries do.
"""

from hubbub_dashboards.snapshot._choices import Choices, SnapshotError
from hubbub_dashboards.snapshot._content import Snapshot, snapshot_of
from hubbub_dashboards.snapshot._folder import check_folder, write_site
from hubbub_dashboards.snapshot._freezing import Outcome, freeze
from hubbub_dashboards.snapshot._jitter import SCALE

__all__ = [
    "SCALE",
    "Choices",
    "Outcome",
    "Snapshot",
    "SnapshotError",
    "check_folder",
    "freeze",
    "snapshot_of",
    "write_site",
]
