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


class IntakeReceipt:
    def __init__(self, accepted: int = 0) -> None:
        self.accepted = accepted
        self.duplicates: set[int] = set()
        self.rejected: dict[int, RejectedUpload] = {}

    @classmethod
    def refusal(cls, reason: Reason) -> "IntakeReceipt":
        """Make the receipt for a body that could not be split into uploads. It counts as one."""
        receipt = cls()
        receipt.reject(0, NO_APP, reason)
        return receipt

    def reject(self, position: int, app: str, reason: Reason, detail: str = "") -> None:
        """Record why the upload at `position` was not stored."""
        self.rejected[position] = RejectedUpload(app, reason, detail)

    def of_one(self, position: int) -> "IntakeReceipt":
        """Return the receipt that the upload at `position` would have got if sent alone."""
        if position not in self.rejected and position not in self.duplicates:
            return ONE_ACCEPTED
        receipt = IntakeReceipt()
        if position in self.rejected:
            receipt.rejected[0] = self.rejected[position]
        else:
            receipt.duplicates.add(0)
        return receipt

    def reasons(self) -> Counter[Reason]:
        """Count the rejected uploads by reason."""
        return Counter(each.reason for each in self.rejected.values())

    def retry(self) -> list[int]:
        """Return the positions of the uploads that the sender should send again."""
        return sorted(at for at, each in self.rejected.items() if each.reason in RETRIED)

    def status(self) -> int:
        """Return 202 if any upload is in the store, or else the status of the first `Reason`."""
        if self.accepted or self.duplicates:
            return 202
        reasons = self.reasons()
        return next(STATUS[reason] for reason in Reason if reason in reasons)

    def json(self) -> bytes:
        """Return the body of the reply."""
        reply = {
            "accepted": self.accepted,
            "duplicates": len(self.duplicates),
            "rejected": self.reasons(),
            "retry": self.retry(),
        }
        return json.dumps(reply).encode()


ONE_ACCEPTED = IntakeReceipt(accepted=1)  # shared, and never changed
