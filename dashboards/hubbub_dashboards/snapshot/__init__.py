"""`hubbub snapshot`: a static site that is safe to make public.

Only `_freezing` reads tallies. It passes them through `_jitter`, and stores the `_cells` that come
of that for good. `_content`, `_totals`, `_badges` and `_page` see nothing but those cells and the
locks, so whatever they work out, and however often, tells no more than the cells do.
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
