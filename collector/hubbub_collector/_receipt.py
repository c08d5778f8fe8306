"""What became of the uploads in one request, and the reply that says so."""

import json
from collections import Counter

from hubbub_collector._reasons import RETRIED, STATUS, Reason

NO_APP = ""
_ALL_STORED = b'{"accepted": %d, "duplicates": %d, "rejected": {}, "retry": []}'


class Receipt:
    __slots__ = ("accepted", "details", "duplicates", "rejected", "retry")

    def __init__(self) -> None:
        self.accepted = 0
        self.duplicates = 0
        self.rejected: dict[tuple[str, Reason], int] = {}  # by app and reason
        # For the operator, of the latest: the plan's digest, the period, or the store's trouble.
        self.details: dict[tuple[str, Reason], str] = {}
        self.retry: list[int] = []

    @classmethod
    def refusal(cls, reason: Reason) -> "Receipt":
        """For a body that was not split into uploads, and so counts as one."""
        receipt = cls()
        receipt.reject(0, NO_APP, reason)
        return receipt

    def reject(self, position: int, app: str, reason: Reason, detail: str = "") -> None:
        self.details[app, reason] = detail
        self.rejected[app, reason] = self.rejected.get((app, reason), 0) + 1
        if reason in RETRIED:
            self.retry.append(position)

    def reasons(self) -> Counter[Reason]:
        reasons: Counter[Reason] = Counter()
        for (_, reason), uploads in self.rejected.items():
            reasons[reason] += uploads
        return reasons

    def status(self) -> int:
        if self.accepted or self.duplicates:
            return 202
        reasons = self.reasons()
        return next(STATUS[reason] for reason in Reason if reason in reasons)

    def json(self) -> bytes:
        if not self.rejected:
            return _ALL_STORED % (self.accepted, self.duplicates)
        reply = {
            "accepted": self.accepted,
            "duplicates": self.duplicates,
            "rejected": self.reasons(),
            "retry": sorted(self.retry),
        }
        return json.dumps(reply).encode()
