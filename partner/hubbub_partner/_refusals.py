"""A request that the partner will not serve."""

from collections.abc import Sequence

from hubbub.exchange.messages import Refusal, Verdict

_WHY = {
    Verdict.REPLAYED: "A report was never verified, is named twice, or is in another part.",
    Verdict.TOO_OLD: "The period is older than the ids that the partner keeps.",
    Verdict.RESTORED: "The period had begun when the partner's store was lost or restored.",
}


class Refused(Exception):
    def __init__(self, status: int, reason: str, message: str, parts: Sequence[bytes] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.refusal = Refusal(reason, message, tuple(parts))

    @classmethod
    def because(cls, verdict: Verdict, parts: Sequence[bytes] = ()) -> "Refused":
        """Make the 409 refusal for a verdict. `parts` are those of the earlier batch, if any."""
        return cls(409, verdict.value, _WHY[verdict], parts)
