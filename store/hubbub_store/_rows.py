"""How a checked upload waits in the store: as a row whose width is fixed by its plan.

Rows of one plan can be joined end to end and read back as a matrix, without parsing:

    2 bytes    the combination of segment values, big-endian
    k bytes    the indexes of the upload's k metrics, rising
    the rest   their reports in that order, then zeros up to the width
"""

import itertools
from collections.abc import Mapping, Sequence

from hubbub import Plan

COMBINATION_LENGTH = 2


class RowLayout:
    def __init__(self, plan: Plan) -> None:
        self.report_lengths = [metric.mechanism.report_length for metric in plan.metrics.values()]
        count = plan.metrics_per_upload
        self.reports_at = COMBINATION_LENGTH + count
        self.width = self.reports_at + sum(sorted(self.report_lengths)[-count:])
        # A combination's number is its position here; the last segment varies fastest.
        self.combinations = list(
            itertools.product(*(range(len(values)) for values in plan.segments.values()))
        )
        self._prefixes = {
            indexes: number.to_bytes(COMBINATION_LENGTH)
            for number, indexes in enumerate(self.combinations)
        }

    def pack(self, segments: Sequence[int], reports: Mapping[int, bytes]) -> bytes:
        """The row of an upload that has been checked against the plan."""
        row = self._prefixes[tuple(segments)] + bytes(reports.keys()) + b"".join(reports.values())
        return row.ljust(self.width, b"\0")
