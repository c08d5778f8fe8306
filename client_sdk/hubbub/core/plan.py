"""A plan: the checked contents of a lock, which devices and servers obey."""

from __future__ import annotations

import math
import os

from hubbub.core.fields import Fields, PlanError
from hubbub.core.loss import within
from hubbub.core.metrics import METRIC_TYPES
from hubbub.core.periods import PERIODS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.metrics.base import Metric

LOCK_FORMAT = 1
MIN_EPSILON = 0.05
MAX_EPSILON = 20.0
MAX_METRICS = 200
MAX_COMBINATIONS = 1000
MAX_CROWD = 10**9
MAX_LABEL = 64
OTHER = "other"
_KEYS = (
    "format",
    "app",
    "label",
    "period",
    "epsilon",
    "lifetime_epsilon",
    "min_crowd",
    "segments",
    "metrics_per_upload",
    "metrics",
)


class Plan:
    """What an app collects and how each answer is randomized. Get one from `Plan.load`.

    A plan that would lose more privacy than its `epsilon` says can't be made.
    """

    def __init__(self, lock: bytes | str, source: str = "the lock") -> None:
        """Read the text of a lock; `source` names it in errors."""
        import json  # here, since it takes longer to import than all of Hubbub

        try:
            document = json.loads(lock)
            # RFC 8785, given that a valid lock has ASCII keys and no numbers but small integers.
            self._canonical = json.dumps(
                document, sort_keys=True, separators=(",", ":"), ensure_ascii=False
            ).encode()
        except (ValueError, RecursionError) as error:
            raise PlanError(
                f"{source}: not a lock ({error}). Make one with `hubbub plan hubbub.toml`."
            ) from None
        fields = Fields(document, source)
        if fields.integer("format", 1, 2**31) != LOCK_FORMAT:
            raise fields.error("format", "this lock is from a newer Hubbub. Upgrade Hubbub.")
        fields.allow_only(_KEYS)
        self.app = fields.name("app")
        self.label = fields.text("label", MAX_LABEL, "") or None
        self.period = fields.one_of("period", PERIODS)
        self.epsilon = fields.number("epsilon", MIN_EPSILON, MAX_EPSILON)
        self.lifetime_epsilon = (
            fields.number("lifetime_epsilon", self.epsilon)
            if "lifetime_epsilon" in fields
            else None
        )
        self.min_crowd = fields.integer("min_crowd", 0, MAX_CROWD)
        self.segments = _read_segments(fields)
        self.metrics = _read_metrics(fields)
        self.metrics_per_upload = fields.integer("metrics_per_upload", 1, len(self.metrics))
        self._digest: bytes | None = None
        self._check_budget(fields)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Plan:
        """Read a lock file. Raises `PlanError` if it is missing or wrong."""
        try:
            with open(path, "rb") as file:
                lock = file.read()
        except OSError as error:
            raise PlanError(
                f"{os.fspath(path)}: {error.strerror}. Check the path, or make the lock with "
                "`hubbub plan hubbub.toml`."
            ) from None
        return cls(lock, os.fspath(path))

    @property
    def digest(self) -> bytes:
        """The 16 bytes by which uploads name this plan."""
        if self._digest is None:
            import hashlib

            self._digest = hashlib.sha256(self._canonical).digest()[:16]
        return self._digest

    def describe(self) -> str:
        """What is collected and promised, as plain text for a consent dialog or a privacy page."""
        from hubbub.core.describe import describe

        return describe(self)

    def __bytes__(self) -> bytes:
        """The lock as canonical JSON; `Plan(bytes(plan))` is the same plan."""
        return self._canonical

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self._canonical == other._canonical

    def __hash__(self) -> int:
        return hash(self._canonical)

    def __repr__(self) -> str:
        return f"<Plan {self.app} {self.label or self.digest.hex()[:8]}>"

    def _check_budget(self, fields: Fields) -> None:
        """An upload holds `metrics_per_upload` independent reports, drawn without looking at the
        values, so its loss is at most the sum of that many of the largest losses.
        """
        count = self.metrics_per_upload
        odds = [metric.mechanism.odds for metric in self.metrics.values()]
        if not within(odds, count, self.epsilon):
            losses = sorted(math.log(top) - math.log(bottom) for top, bottom in odds)
            raise fields.error(
                "epsilon",
                f"says {self.epsilon:g}, but the mechanisms lose {sum(losses[-count:]):.9g}. "
                "Don't edit a lock; make it anew with `hubbub plan`.",
            )
        tickets = [metric.tickets for metric in self.metrics.values()]
        if sum(tickets) % count or max(tickets) * count > sum(tickets):
            raise fields.error(
                "metrics",
                f"the tickets can't draw {count} distinct metrics. Make the lock anew with "
                "`hubbub plan`.",
            )


def _read_segments(fields: Fields) -> dict[str, tuple[str, ...]]:
    segments: dict[str, tuple[str, ...]] = {}
    for segment in fields.children("segments"):
        segment.allow_only(("name", "values"))
        name, values = segment.name("name"), segment.items("values")
        if name in segments:
            raise segment.error("name", f"{name!r} is repeated. List it once.")
        if OTHER not in values:
            raise segment.error("values", f"must include {OTHER!r}, for unlisted values.")
        segments[name] = values
    combinations = math.prod(len(values) for values in segments.values())
    if combinations > MAX_COMBINATIONS:
        raise fields.error(
            "segments",
            f"the values, with {OTHER!r} in each segment, make {combinations:,} combinations. "
            f"Remove values or segments to keep it to {MAX_COMBINATIONS:,}.",
        )
    return segments


def _read_metrics(fields: Fields) -> dict[str, Metric]:
    tables = fields.children("metrics")
    if not 1 <= len(tables) <= MAX_METRICS:
        raise fields.error("metrics", f"there are {len(tables):,}. Keep 1 to {MAX_METRICS}.")
    metrics: dict[str, Metric] = {}
    for table in tables:
        metric = METRIC_TYPES[table.one_of("type", METRIC_TYPES)](table)
        if metric.name in metrics:
            raise table.error("name", f"{metric.name!r} is repeated. List it once.")
        metrics[metric.name] = metric
    return metrics
