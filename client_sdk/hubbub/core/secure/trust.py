"""A lock's `secure` table: who the partner is, and what an upload may cost."""

from __future__ import annotations

import math

from hubbub.core.draws import REPLAN
from hubbub.core.loss import MAX_EPSILON, MIN_EPSILON, USUAL_DELTA, Cost, within
from hubbub.core.secure.zcdp import epsilon_of
from hubbub.core.value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from typing import Any

    from hubbub.core.fields import Fields
    from hubbub.core.metrics.base import Metric
    from hubbub.core.secure.shared import Shared

MAX_NAME = 100
MAX_URL = 200
MIN_DELTA, MAX_DELTA = 1e-15, 1e-5
MAX_SECURE_UPLOAD = 256 * 1024
DEVICES = "devices"  # in `split_by`, it stands for new or returning
_KEY_DIGITS = 64
_ENVELOPE_OVERHEAD = 32 + 16  # HPKE's encapsulated key and tag


def fingerprint(public_key: bytes) -> str:
    """Return the first 16 bytes of the key's SHA-256, in groups that a person can compare."""
    import hashlib

    return hashlib.sha256(public_key).digest()[:16].hex(" ", 2)


class Partner(Value):
    """The second server."""

    def __init__(self, name: str, url: str, public_key: bytes) -> None:
        self.name = name
        self.url = url
        self.public_key = public_key

    @staticmethod
    def read(fields: Fields) -> Partner:
        """Read a partner from a lock's table, or from partner.json."""
        name, url = fields.text("name", MAX_NAME), fields.text("url", MAX_URL)
        if not (name.strip() and name.isprintable()):
            raise fields.error("name", "must be the partner's name, in printable characters.")
        # Users are sent there to check the fingerprint, so it must be the host that it seems.
        is_plain = url.isascii() and url.isprintable() and not set(url) & set(" ?#@\\")
        if not (is_plain and url.startswith(("https://", "http://"))):
            raise fields.error("url", 'must be like "https://partner.example.org".')
        key = fields.text("public_key", _KEY_DIGITS)
        if len(key) != _KEY_DIGITS or key.strip("0123456789abcdef"):
            raise fields.error(
                "public_key", f"must be {_KEY_DIGITS} hex digits. Ask the partner for a new copy."
            )
        return Partner(name, url, bytes.fromhex(key))

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.public_key)


class Secure(Value):
    """While the maker or the `partner` is honest, the shared metrics of an upload together meet the
    plan's epsilon at `delta`. Those that stay local, as text does, add `local_epsilon`.

    `split_by` has the segments whose values make batches of their own, in the plan's order, and
    then `DEVICES` if new and returning devices do. It changes nothing that a device sends.
    """

    def __init__(
        self,
        partner: Partner,
        delta: float,
        local_epsilon: float | None,
        split_by: tuple[str, ...],
    ) -> None:
        self.partner = partner
        self.delta = delta
        self.local_epsilon = local_epsilon
        self.split_by = split_by

    @staticmethod
    def read(fields: Fields, partner: Partner, segments: Collection[str]) -> Secure:
        """Read the `secure` table of a lock or a schema, whose `partner` is read already."""
        fields.allow_only(("partner", "delta", "local_epsilon", "split_by"))
        delta = fields.number("delta", MIN_DELTA, MAX_DELTA) if "delta" in fields else USUAL_DELTA
        local_epsilon = None
        if "local_epsilon" in fields:
            local_epsilon = fields.number("local_epsilon", MIN_EPSILON, MAX_EPSILON)
        return Secure(partner, delta, local_epsilon, _read_split_by(fields, segments))

    def cost(self, metrics: Sequence[Metric]) -> Cost:
        """Return what an upload with these metrics spends."""
        shared = _shared_mechanisms(metrics).values()
        stays_local = sum(metric.sent for metric in metrics) > len(shared)
        local = self.local_epsilon if stays_local else None
        rho = math.fsum(mechanism.rho for mechanism in shared)
        return Cost(local or 0.0, rho, self.delta if rho else 1.0)

    def overspent(self, metrics: Sequence[Metric], epsilon: float) -> str | None:
        """How an upload with all these metrics loses more than the lock says, if it does."""
        lost = epsilon_of(self.cost(metrics).rho, self.delta)
        if lost > epsilon:
            return f"says {epsilon:g}, but the noise is only enough for {lost:.9g}."
        odds = [metric.mechanism.odds for metric in metrics if metric.mechanism.odds != (1, 1)]
        if odds and not (self.local_epsilon and within(odds, len(odds), self.local_epsilon)):
            return "leaves out the metrics that stay local, which secure.local_epsilon must cover."
        return None


def every_split(segments: Collection[str]) -> tuple[str, ...]:
    """Return all that batches can be split by, which is the default of `split_by`."""
    return tuple(dict.fromkeys((*segments, DEVICES)))


def _read_split_by(fields: Fields, segments: Collection[str]) -> tuple[str, ...]:
    every = every_split(segments)
    if "split_by" not in fields:
        return every
    listed = () if fields.table["split_by"] == [] else fields.items("split_by")
    for name in listed:
        if name not in every:
            known = ", ".join(f'"{each}"' for each in every)
            raise fields.error("split_by", f"{name!r:.60} is not a segment. Choose from {known}.")
    return tuple(name for name in every if name in listed)


def read_secure(
    lock: Fields, metrics: Sequence[Metric], epsilon: float, segments: Collection[str]
) -> tuple[Secure, dict[int, Shared]]:
    """Return a lock's terms, and its shared mechanisms by the metric's index."""
    fields = lock.child("secure")
    partner = fields.child("partner")
    partner.allow_only(("name", "url", "public_key"))
    secure = Secure.read(fields, Partner.read(partner), segments)
    for table, metric in zip(lock.children("metrics"), metrics):
        if metric.sent and not (metric.stays_local or metric.mechanism.trust == "secure"):
            raise table.error("mechanism", f"must be shared, as the lock is secure. {REPLAN}")
    if problem := secure.overspent(metrics, epsilon):
        raise lock.error("epsilon", f"{problem} {REPLAN}")
    return secure, _shared_mechanisms(metrics)


def _shared_mechanisms(metrics: Sequence[Metric]) -> dict[int, Shared]:
    """Return the mechanisms of secure mode, by the index of their metric."""
    mechanisms: list[Any] = [metric.mechanism for metric in metrics]
    return {at: each for at, each in enumerate(mechanisms) if each.trust == "secure"}


def envelope_length(shared: Sequence[Shared]) -> int:
    """Return the bytes of the envelope for these mechanisms' reports."""
    contents = sum(mechanism.circuit.helper_size for mechanism in shared)
    return contents and contents + _ENVELOPE_OVERHEAD
