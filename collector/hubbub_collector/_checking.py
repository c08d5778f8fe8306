"""Checking one request's uploads, to find those to store and those to reject."""

from collections.abc import Mapping
from typing import Any

from hubbub.core.lock_formats import UPLOAD_VERSIONS
from hubbub.core.periods import period_end
from hubbub.core.seal import ID_LENGTH
from hubbub_collector._dating import CLOCK_BEHIND, AcceptedPeriods
from hubbub_collector._reasons import Reason
from hubbub_collector._receipt import NO_APP, IntakeReceipt
from hubbub_collector._rules import FIRST_FIELDS, PlanRules, UploadForm
from hubbub_store.clock import UploadPeriod

_DIGEST_LENGTH = 16
# By version. All after the first add the marks, and in secure mode the envelope.
_FIELD_COUNTS = {
    version: (FIRST_FIELDS,) if version == 1 else (FIRST_FIELDS + 1, FIRST_FIELDS + 2)
    for version in UPLOAD_VERSIONS
}


class ValidUploads:
    """A request's good uploads of one form and period, with their positions in the request."""

    __slots__ = ("form", "ids", "period", "positions", "rows")

    def __init__(self, form: UploadForm, period: int) -> None:
        self.form = form
        self.period = period
        self.ids: list[bytes] = []
        self.rows: list[bytes] = []
        self.positions: list[int] = []


class UploadChecker:
    """Checks one request's uploads. Those from position `allowance` on are over the rate limit."""

    __slots__ = ("_allowance", "_known", "_window", "accepted", "count", "periods", "receipt")

    def __init__(
        self, known: Mapping[bytes, PlanRules], window: AcceptedPeriods, allowance: int
    ) -> None:
        self._known = known
        self._window = window
        self._allowance = allowance
        self.count = 0
        self.periods: set[UploadPeriod] = (
            set()
        )  # that the uploads name, while the clock is in doubt
        self.accepted: dict[tuple[UploadForm, int], ValidUploads] = {}
        self.receipt = IntakeReceipt()

    def add(self, uploads: list[Any]) -> None:
        """Check the request's next decoded uploads. Each goes to `accepted` or is rejected in
        `receipt`.
        """
        reject = self.receipt.reject
        rules = last_digest = last_period = some = None
        for position, upload in enumerate(uploads, self.count):
            if not (
                type(upload) is tuple
                and upload
                and type(version := upload[0]) is int
                and len(upload) in _FIELD_COUNTS.get(version, ())
                and type(digest := upload[1]) is bytes
                and type(upload_id := upload[2]) is bytes
                and len(upload_id) == ID_LENGTH
                and type(period := upload[3]) is int
                and type(upload[4]) is tuple
                and type(upload[5]) is list
                and (version == 1 or type(upload[6]) is int)
            ):
                reject(position, NO_APP, _fault_of_shape(upload))
                continue
            if rules is None or period != last_period or digest != last_digest:
                last_digest, last_period = digest, period
                if (rules := self._rules_for(position, digest, period)) is None:
                    continue
            if position >= self._allowance:
                reject(position, rules.plan.app, Reason.RATE_LIMITED)
                continue
            form, marks = rules.by_marks.get(upload[6] if version > 1 else None, (None, b""))
            if form is None or (row := form.row(upload, marks)) is None:
                reject(position, rules.plan.app, Reason.INVALID)
                continue
            if some is None or some.form is not form or some.period != period:
                some = self.accepted.setdefault((form, period), ValidUploads(form, period))
            some.ids.append(upload_id)
            some.rows.append(row)
            some.positions.append(position)
        self.count += len(uploads)

    def _rules_for(self, position: int, digest: bytes, period: int) -> PlanRules | None:
        """Return the rules of an upload's plan, or reject it for its plan or period and return
        None.
        """
        rules = self._known.get(digest)
        if rules is None:
            reason = Reason.UNKNOWN_PLAN if len(digest) == _DIGEST_LENGTH else Reason.MALFORMED
            self.receipt.reject(position, NO_APP, reason, digest[:_DIGEST_LENGTH].hex())
            return None
        fault = self._window.fault_of(rules.plan, period)
        if self._window.reading.in_doubt and fault in (None, Reason.BUSY):
            self.periods.add(UploadPeriod(period, period_end(rules.plan.period, period)))
        if fault:
            detail = CLOCK_BEHIND if fault is Reason.BUSY else str(period)
            self.receipt.reject(position, rules.plan.app, fault, detail)
            return None
        return rules


def _fault_of_shape(upload: Any) -> Reason:
    """Say whether an unreadable upload is malformed, or has a later format.

    All that is known of a later format is that an upload is an array that starts with its version.
    """
    version = upload[0] if type(upload) is tuple and upload else None
    known = type(version) is not int or version in UPLOAD_VERSIONS
    return Reason.MALFORMED if known else Reason.UNKNOWN_VERSION
