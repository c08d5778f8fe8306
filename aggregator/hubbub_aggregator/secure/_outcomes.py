"""What becomes of an accepted secure upload: it is revealed, or dropped for a reason."""

from collections import Counter
from dataclasses import dataclass, field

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


@dataclass
class Revealed:
    """An upload counts once for each of its metrics' periods, as each has batches of its own."""

    uploads: int = 0
    batches: int = 0
    dropped: Counter[str] = field(default_factory=Counter)  # by a key of `DROP_REASONS`

    def add(self, other: "Revealed") -> None:
        self.uploads += other.uploads
        self.batches += other.batches
        self.dropped += other.dropped
