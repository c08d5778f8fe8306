"""What became of some uploads, by their positions, and the reply that says so."""

import json
from collections import Counter
from typing import NamedTuple

from hubbub_collector._reasons import RETRIED, STATUS, Reason

NO_APP = ""


class RejectedUpload(NamedTuple):
    app: str
    reason: Reason
    detail: str = ""  # for the operator: the plan's digest, the period, or the store's trouble


class Receipt:
    def __init__(self, accepted: int = 0) -> None:
        self.accepted = accepted
        self.duplicates: set[int] = set()
        self.rejected: dict[int, RejectedUpload] = {}

    @classmethod
    def refusal(cls, reason: Reason) -> "Receipt":
        """For a body that was not split into uploads, and so counts as one."""
        receipt = cls()
        receipt.reject(0, NO_APP, reason)
        return receipt

    def reject(self, position: int, app: str, reason: Reason, detail: str = "") -> None:
        self.rejected[position] = RejectedUpload(app, reason, detail)

    def of_one(self, position: int) -> "Receipt":
        """The receipt that this upload would have got alone."""
        if position not in self.rejected and position not in self.duplicates:
            return ONE_ACCEPTED
        receipt = Receipt()
        if position in self.rejected:
            receipt.rejected[0] = self.rejected[position]
        else:
            receipt.duplicates.add(0)
        return receipt

    def reasons(self) -> Counter[Reason]:
        return Counter(each.reason for each in self.rejected.values())

    def retry(self) -> list[int]:
        return sorted(at for at, each in self.rejected.items() if each.reason in RETRIED)

    def status(self) -> int:
        if self.accepted or self.duplicates:
            return 202
        reasons = self.reasons()
        return next(STATUS[reason] for reason in Reason if reason in reasons)

    def json(self) -> bytes:
        reply = {
            "accepted": self.accepted,
            "duplicates": len(self.duplicates),
            "rejected": self.reasons(),
            "retry": self.retry(),
        }
        return json.dumps(reply).encode()


ONE_ACCEPTED = Receipt(accepted=1)  # shared, and never changed
