"""How well a plan protects one record, and which other plans may send that record."""

from __future__ import annotations

from hubbub.core.loss import USUAL_DELTA, exceeds
from hubbub.core.value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.plan import Plan


class Protection(Value):
    """The `epsilon` of one upload, the partner that must be trusted, and who receives the upload.

    In secure mode `epsilon` is stated at the usual delta, so that any two plans can be compared,
    and `partner` is the partner's public key in hexadecimal, a space, and its name. In local mode
    `partner` is None. `recipient` is None if the plan names nobody.
    """

    def __init__(self, epsilon: float, partner: str | None, recipient: str | None) -> None:
        self.epsilon = epsilon
        self.partner = partner
        self.recipient = recipient

    @staticmethod
    def of(plan: Plan) -> Protection:
        """Return the protection that records get under `plan`."""
        secure = plan.secure
        if not secure:
            return Protection(plan.epsilon, None, plan.recipient)
        epsilon = at_usual_delta(plan.epsilon, secure.delta) + (secure.local_epsilon or 0.0)
        # Not the key's fingerprint: every run works this out, and hashlib is slow to import.
        partner = f"{secure.partner.public_key.hex()} {secure.partner.name}"
        return Protection(epsilon, partner, plan.recipient)

    def allows(self, other: Protection) -> bool:
        """Return whether a record made under this protection may be sent under `other`.

        Neither trust mode is as good as the other. Local mode shows the maker each device's noisy
        answer, and secure mode shows the exact answer to two servers that collude.
        """
        return (
            not exceeds(other.epsilon, self.epsilon)
            and other.partner == self.partner
            and self.allows_recipient(other.recipient)
        )

    def naming(self, recipient: str | None) -> Protection:
        """Return this protection once a plan has named `recipient`. Only the first name sticks, so
        that what was made for nobody in particular can't pass from one recipient to the next.
        """
        if self.recipient or not recipient:
            return self
        return Protection(self.epsilon, self.partner, recipient)

    def allows_recipient(self, recipient: str | None) -> bool:
        """Return whether `recipient` is the same. Naming one for the first time changes nothing."""
        return self.recipient in (None, recipient)


def at_usual_delta(epsilon: float, delta: float) -> float:
    """Return the epsilon, at the usual delta, of the least noise that meets (epsilon, delta)."""
    if delta == USUAL_DELTA:
        return epsilon
    from hubbub.core.secure.zcdp import epsilon_of, rho_for

    return epsilon_of(rho_for(epsilon, delta), USUAL_DELTA)
