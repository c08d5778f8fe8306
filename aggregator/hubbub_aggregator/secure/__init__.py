"""The maker's side of secure mode: verifying uploads with the partner, and revealing their sums.

An upload moves one way, and each move is one commit:

    the queue -> a received parcel -> a part, once verified -> a batch that is asked for -> cells

Between commits come only requests that the partner answers the same way each time. So any number
of aggregators may run, and either server may die at any moment. docs/secure.md has the protocol.
"""

from hubbub_aggregator.secure._deleting import drop_waiting
from hubbub_aggregator.secure._link import PartnerError, PartnerLink
from hubbub_aggregator.secure._loop import reveal_now, run_reveals
from hubbub_aggregator.secure._outcomes import DROP_REASONS, RevealedNow
from hubbub_aggregator.secure._parcels import parcels_of
from hubbub_aggregator.secure._standby import WHY_ON_STANDBY, is_on_standby, promote, standby_mark
from hubbub_aggregator.secure._waiting import WaitingUploads, unverified_uploads, waiting_of

__all__ = [
    "DROP_REASONS",
    "WHY_ON_STANDBY",
    "PartnerError",
    "PartnerLink",
    "RevealedNow",
    "WaitingUploads",
    "drop_waiting",
    "is_on_standby",
    "parcels_of",
    "promote",
    "reveal_now",
    "run_reveals",
    "standby_mark",
    "unverified_uploads",
    "waiting_of",
]
