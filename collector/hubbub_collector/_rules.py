"""What one plan allows in an upload. Metric types are known only through their mechanisms."""

from typing import Any

from hubbub import Plan
from hubbub.core.marks import Marks
from hubbub_store import NO_METRIC, RowLayout, layouts_by_marks

FIRST_FIELDS = 6  # version, digest, id, period, segments and reports
_NO_METRIC = bytes([NO_METRIC])


class PlanRules:
    """The form that one plan's uploads must have, by the code of their marks."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        layouts = layouts_by_marks(plan)
        forms = {layout: UploadForm(layout) for layout in set(layouts.values())}
        # A plan whose uploads carry no marks has only one possible set of them.
        self.by_marks = {
            code if plan.has_marks else None: (forms[layout], layout.packed(Marks.of(code)))
            for code, layout in layouts.items()
        }


class UploadForm:
    """What an upload must hold, given the layout that its marks call for."""

    def __init__(self, layout: RowLayout) -> None:
        self.plan = plan = layout.plan
        self.row_width = layout.width
        self._secure = layout.upload_id.stop > layout.upload_id.start
        self._fields = FIRST_FIELDS + plan.has_marks + self._secure
        self._envelope_length = layout.envelope.stop - layout.envelope.start
        self._prefixes = layout.prefixes
        self._version = plan.upload_version
        self._fewest_reports, self._most_reports = layout.draw.fewest, layout.draw.count
        self._reports_at = layout.reports_at
        metrics = list(plan.metrics.values())
        self._metrics = {
            index: (bytes([index]), metrics[index].mechanism.accepts)
            for index in layout.draw.indexes
        }

    def row(self, upload: tuple[Any, ...], marks: bytes) -> bytes | None:
        """Return the row to store, or None if no honest device could have sent this upload.

        Types are compared exactly, because True and 1.0 both equal 1. The row is that of
        `RowLayout.pack`, built during the checks because this is the collector's inner loop.
        """
        segments, reports = upload[4], upload[5]
        for index in segments:
            if type(index) is not int:
                return None
        front = self._prefixes.get(segments)
        if front is None or len(upload) != self._fields or upload[0] != self._version:
            return None
        if not self._fewest_reports <= len(reports) <= self._most_reports:
            return None
        front += marks
        if self._secure:
            envelope = upload[-1]
            if type(envelope) is not bytes or len(envelope) != self._envelope_length:
                return None
            front += upload[2] + envelope
        back = b""
        last = -1
        for index, report in reports:
            if type(index) is not int or index <= last or index not in self._metrics:
                return None
            index_byte, accepts = self._metrics[index]
            if type(report) is not bytes or not accepts(report):
                return None
            front += index_byte
            back += report
            last = index
        return (front.ljust(self._reports_at, _NO_METRIC) + back).ljust(self.row_width, b"\0")
