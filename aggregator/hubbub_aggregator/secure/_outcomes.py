"""What becomes of an accepted secure upload: it is revealed, or dropped for a reason."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from hubbub.core.periods import PERIODS
from hubbub.exchange.messages import Verdict

MISMATCH = "sums_mismatch"
DROP_REASONS = {
    Verdict.BAD_SHARES.value: "Its shares were malformed.",
    Verdict.UNDECRYPTABLE.value: "The partner could not open its envelope.",
    Verdict.BAD_PROOF.value: "Its proof failed, so it held an answer that no honest device sends.",
    Verdict.REPLAYED.value: (
        "The partner has revealed it before, or has lost it. One of the stores was restored."
    ),
    Verdict.TOO_OLD.value: "Its period is older than the partner's --keep-days.",
    Verdict.RESTORED.value: "Its period had begun when the partner's store was lost or restored.",
    MISMATCH: "The two servers' sums for its batch gave an impossible total.",
}
# No honest device sends an upload that gets one of these verdicts, so it is nobody's.
FORGED = frozenset((Verdict.BAD_SHARES, Verdict.UNDECRYPTABLE, Verdict.BAD_PROOF))


@dataclass
class Revealed:
    """What some commits have revealed and dropped."""

    uploads: int = 0
    later_check_ins: int = 0
    batches: int = 0
    dropped: Counter[str] = field(default_factory=Counter)  # by a key of `DROP_REASONS`

    def add(self, other: "Revealed") -> None:
        """Add the counts of `other` to these."""
        self.uploads += other.uploads
        self.later_check_ins += other.later_check_ins
        self.batches += other.batches
        self.dropped += other.dropped


@dataclass
class RevealedNow(Revealed):
    """The outcome of revealing all that waits. An upload is in one batch for each kind of period
    that was due in it, so the kinds are not added up: the one with the most uploads counts.
    """

    by_period: dict[str, int] = field(default_factory=dict)  # uploads, by their metrics' period

    @classmethod
    def of(cls, verifying: Revealed, revealing: Mapping[str, Revealed]) -> "RevealedNow":
        """Combine the outcome of verifying with that of revealing each kind of period."""
        whole = cls()
        for period in sorted(revealing, key=PERIODS.index):
            own = revealing[period]
            whole.uploads = max(whole.uploads, own.uploads)
            whole.later_check_ins += own.later_check_ins
            whole.batches += own.batches
            whole.dropped |= own.dropped
            if own.uploads:
                whole.by_period[period] = own.uploads
        whole.dropped += verifying.dropped
        return whole
