"""Sorting one request's uploads into those to store and those to reject."""

from collections.abc import Mapping
from typing import Any

from hubbub.core.seal import ID_LENGTH
from hubbub_collector._reasons import Reason
from hubbub_collector._receipt import NO_APP, Receipt
from hubbub_collector._rules import Rules

WIRE_FORMAT = 1
_DIGEST_LENGTH = 16


class Pile:
    """A request's good uploads of one plan and period, with their positions in the request."""

    __slots__ = ("digest", "ids", "period", "positions", "rows", "rules")

    def __init__(self, rules: Rules, digest: bytes, period: int) -> None:
        self.rules = rules
        self.digest = digest
        self.period = period
        self.ids: list[bytes] = []
        self.rows: list[bytes] = []
        self.positions: list[int] = []


class Sorting:
    """Uploads from position `allowance` on are over the sender's rate limit."""

    __slots__ = ("_allowance", "_known", "_max_age", "_now", "count", "piles", "receipt")

    def __init__(
        self, known: Mapping[bytes, Rules], now: float, max_age: int, allowance: int
    ) -> None:
        self._known = known
        self._now = now
        self._max_age = max_age
        self._allowance = allowance
        self.count = 0
        self.piles: dict[tuple[bytes, int], Pile] = {}
        self.receipt = Receipt()

    def add(self, uploads: list[Any]) -> None:
        reject = self.receipt.reject
        pile = None
        for position, upload in enumerate(uploads, self.count):
            if type(upload) is not tuple or len(upload) != 6:
                reject(position, NO_APP, _fault_of_shape(upload))
                continue
            version, digest, upload_id, period, segments, reports = upload
            if not (
                type(version) is int
                and version == WIRE_FORMAT
                and type(digest) is bytes
                and type(upload_id) is bytes
                and len(upload_id) == ID_LENGTH
                and type(period) is int
                and type(segments) is tuple
                and type(reports) is list
            ):
                reject(position, NO_APP, _fault_of_shape(upload))
                continue
            if pile is None or period != pile.period or digest != pile.digest:
                pile = self.piles.get((digest, period)) or self._start(position, digest, period)
                if pile is None:
                    continue
            if position >= self._allowance:
                reject(position, pile.rules.plan.app, Reason.RATE_LIMITED)
            elif (row := pile.rules.row(segments, reports)) is None:
                reject(position, pile.rules.plan.app, Reason.INVALID)
            else:
                pile.ids.append(upload_id)
                pile.rows.append(row)
                pile.positions.append(position)
        self.count += len(uploads)

    def _start(self, position: int, digest: bytes, period: int) -> Pile | None:
        """The pile for an upload, or None once it is rejected for its plan or period."""
        rules = self._known.get(digest)
        if rules is None:
            reason = Reason.UNKNOWN_PLAN if len(digest) == _DIGEST_LENGTH else Reason.MALFORMED
            self.receipt.reject(position, NO_APP, reason)
            return None
        if fault := rules.fault_of_period(period, self._now, self._max_age):
            self.receipt.reject(position, rules.plan.app, fault)
            return None
        pile = self.piles[digest, period] = Pile(rules, digest, period)
        return pile


def _fault_of_shape(upload: Any) -> Reason:
    """Of another format, all that is known is that it is an array that starts with its version."""
    if type(upload) is tuple and upload and type(upload[0]) is int and upload[0] != WIRE_FORMAT:
        return Reason.UNKNOWN_VERSION
    return Reason.MALFORMED
