"""The cell layer: how counts are kept in a store, and the only code that adds, reads or deletes.

A *cell* is one key of a store and its value, a vector of counts. There are three kinds:

    tally   the reports of one metric, added up over a period or over a month
    census  exact counts of uploads, taken from their marks, for each period of a month
    index   the total of a census in each month, which tells a reader which months to read

Tallies and censuses are kept apart by plan, by combination of segment values and by `Stratum`. Each
is also kept summed over all combinations, and a period belongs to the month in which it starts. So
a query about a year reads twelve cells for a stratum, and not one for each day and segment.

    add     fill an `Additions`, and commit it
    read    `read_census` finds the periods that have uploads; `read_tallies` adds up their reports
    delete  `delete_ended`

The rest of the aggregator uses only the names below, and never sees a key or a stored value.
"""

from hubbub_aggregator._cells.adding import Additions, Places
from hubbub_aggregator._cells.census_reading import (
    PeriodCounts,
    read_by_combination,
    read_census,
    read_deleted_months,
    split_values,
)
from hubbub_aggregator._cells.censuses import (
    Census,
    Field,
    censuses,
    check_in_census,
    device_census,
    due_census,
    upload_census,
    vector_length,
)
from hubbub_aggregator._cells.deleting import delete_ended, ended_selection
from hubbub_aggregator._cells.restoring import restore_cells, uploads_in
from hubbub_aggregator._cells.strata import Stratum, StratumColumns
from hubbub_aggregator._cells.tally_reading import read_tallies, tally_width

__all__ = [
    "Additions",
    "Census",
    "Field",
    "PeriodCounts",
    "Places",
    "Stratum",
    "StratumColumns",
    "censuses",
    "check_in_census",
    "delete_ended",
    "device_census",
    "due_census",
    "ended_selection",
    "read_by_combination",
    "read_census",
    "read_deleted_months",
    "read_tallies",
    "restore_cells",
    "split_values",
    "tally_width",
    "upload_census",
    "uploads_in",
    "vector_length",
]
