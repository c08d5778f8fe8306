"""A plan: the checked contents of a lock, which devices and servers obey."""

from __future__ import annotations

from binascii import crc32

from hubbub.core.draws import NO_DRAW, carry_all
from hubbub.core.fields import Fields, PlanError
from hubbub.core.following import FOLLOWED_PERIODS, read_gaps
from hubbub.core.lock_formats import LockReader
from hubbub.core.loss import MAX_EPSILON, MIN_EPSILON, Cost
from hubbub.core.mechanisms import SHARED
from hubbub.core.metrics import METRIC_TYPES
from hubbub.core.periods import PERIODS, made_of, periods_over
from hubbub.core.protection import Protection
from hubbub.core.segments import read_segments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from hubbub.core.draws import Draw
    from hubbub.core.marks import Marks
    from hubbub.core.metrics.base import Metric
    from hubbub.core.secure.shared import Shared
    from hubbub.core.secure.trust import Secure
    from hubbub.core.yearly import YearlyBudget

MAX_METRICS = 200
MAX_CROWD = 10**9
MAX_LABEL = 64
MAX_FORMER_NAMES = 20
MAX_RECIPIENT = 100
MAX_URL = 200
_MOST_FRAMING = 64  # bytes of an upload that are no report, segment or envelope
SENDS = ("after", "early")


class Plan:
    """What an app collects and how each answer is randomized.

    A plan that would lose more privacy than its `epsilon` says can't be made.
    """

    def __init__(self, lock: bytes | str, source: str = "the lock") -> None:
        """Read the text of a lock; `source` names it in errors."""
        import json  # here, since it takes longer to import than all of Hubbub

        try:
            document = json.loads(lock, object_pairs_hook=_without_repeats)
            # RFC 8785, given that a valid lock has ASCII keys and no numbers but small integers.
            self._canonical = json.dumps(
                document, sort_keys=True, separators=(",", ":"), ensure_ascii=False
            ).encode()
        except (ValueError, RecursionError) as error:
            raise PlanError(
                f"{source}: not a lock ({error}). Make one with `hubbub plan hubbub.toml`."
            ) from None
        self._sha256: bytes | None = None
        # For telling the locks on one device apart, without the slow import of hashlib.
        self.checksum = crc32(self._canonical)
        fields = Fields(document, source)
        reader = LockReader(fields)
        self.upload_version = reader.upload_version  # the first field of each upload
        # Whether an upload says which periods are due. If not, every metric is due in each one.
        self.has_marks = reader.marks_length > 0
        self.marks_length = reader.marks_length  # in bytes, wherever marks have a fixed width
        self.app = fields.name("app")
        self.formerly = read_formerly(fields)
        self.label = fields.text("label", MAX_LABEL, "") or None
        self.recipient = fields.text("recipient", MAX_RECIPIENT, "") or None
        self.privacy_url = fields.text("privacy_url", MAX_URL, "") or None
        self.period = fields.one_of("period", PERIODS)
        self.send, self.count_devices = read_sending(fields)
        self.epsilon = fields.number("epsilon", MIN_EPSILON, MAX_EPSILON)
        self.lifetime_epsilon = (
            fields.number("lifetime_epsilon", self.epsilon)
            if "lifetime_epsilon" in fields
            else None
        )
        self.min_crowd = fields.integer("min_crowd", 0, MAX_CROWD)
        self.segments, self.auto_segments = read_segments(fields)
        self.metrics = _read_metrics(fields, self.period, self.send)
        metrics = list(self.metrics.values())
        self.metric_periods = frozenset(metric.period for metric in metrics)
        self.secure: Secure | None = None
        self.shared: dict[int, Shared] = {}  # the mechanisms that the partner has a share in
        if "secure" in fields:
            from hubbub.core.secure.trust import read_secure

            self.secure, self.shared = read_secure(fields, metrics, self.epsilon, self.segments)
            self.draws = carry_all(fields, self.period, metrics)
        else:
            self.draws = reader.draws(self.period, metrics, self.epsilon)
        self.metrics_per_upload = max(draw.count for draw in self.draws.values())
        self.protection = Protection.of(self)
        self.followed_periods = frozenset(metric.period for metric in metrics if metric.followed)
        self.check_in_gaps = read_gaps(fields, bool(self.followed_periods))
        self.budget: YearlyBudget | None = None
        if "yearly_epsilon" in fields:
            from hubbub.core.yearly import read_budget

            self.budget = read_budget(fields, self)

    @property
    def sha256(self) -> bytes:
        if self._sha256 is None:
            import hashlib

            self._sha256 = hashlib.sha256(self._canonical).digest()
        return self._sha256

    @property
    def digest(self) -> bytes:
        """The 16 bytes by which uploads name this plan."""
        return self.sha256[:16]

    @property
    def release(self) -> str:
        """What people call this plan. Plans with one label are one release."""
        return self.label or self.digest.hex()[:8]

    def draw_for(self, marks: Marks) -> Draw:
        """Return which metrics an upload with these marks can carry, and how many."""
        draw = self.draws[marks.due] if marks.answered else NO_DRAW
        return draw.only(self.followed_in(marks.follows)) if marks.follows else draw

    def followed_in(self, period: str) -> dict[int, Metric]:
        """Return the metrics that are followed through this kind of period, by their index."""
        metrics = enumerate(self.metrics.values())
        return {at: each for at, each in metrics if each.followed and each.period == period}

    def due_metrics(self, due: Collection[str]) -> list[Metric]:
        """Return the metrics whose records an upload uses up, whether or not it draws them."""
        return [metric for metric in self.metrics.values() if metric.period in due]

    def joints_of(self, metric: Metric) -> list[Metric]:
        """Return the metrics that have this one, or an item of it, as a part."""
        return [m for m in self.metrics.values() if any(part.metric is metric for part in m.parts)]

    def cost(self, due: Collection[str]) -> Cost:
        """Return what one upload spends when these periods are due."""
        if self.secure:
            return self.secure.cost(self.due_metrics(due))
        return Cost(self.epsilon if due else 0.0)

    def envelope_length(self, indexes: Collection[int]) -> int:
        """Return the bytes for the partner, in an upload that carries these metrics."""
        from hubbub.core.secure.trust import envelope_length

        return envelope_length([self.shared[at] for at in indexes if at in self.shared])

    @property
    def largest_upload(self) -> int:
        """A bound on the bytes of an upload, as it is sealed."""
        lengths = sorted(metric.mechanism.report_length + 7 for metric in self.metrics.values())
        reports = sum(lengths[-self.metrics_per_upload :])
        return _MOST_FRAMING + 3 * len(self.segments) + reports + self.envelope_length(self.shared)

    def __bytes__(self) -> bytes:
        """The lock as canonical JSON; `Plan(bytes(plan))` is the same plan."""
        return self._canonical

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self._canonical == other._canonical

    def __hash__(self) -> int:
        return hash(self._canonical)

    def __repr__(self) -> str:
        return f"<Plan {self.app} {self.release}>"


def read_sending(fields: Fields) -> tuple[str, bool]:
    """Read `send` and `count_devices` from a lock or a schema."""
    send, count_devices = fields.one_of("send", SENDS, "after"), fields.boolean("count_devices")
    if count_devices and send != "early":
        raise fields.error("count_devices", 'needs send = "early". Add that, or remove this key.')
    return send, count_devices


def read_formerly(fields: Fields) -> tuple[str, ...]:
    """Return the app's earlier names, in a lock or a schema."""
    if fields.table.get("formerly", []) == []:
        return ()
    names = tuple(fields.check_name("formerly", name) for name in fields.items("formerly"))
    if fields.table["app"] in names:
        raise fields.error("formerly", "lists the app's present name. List only earlier ones.")
    if len(names) > MAX_FORMER_NAMES:
        raise fields.error("formerly", f"has {len(names):,} names. Keep it to {MAX_FORMER_NAMES}.")
    return names


def read_period(metric: Fields, app_period: str, send: str) -> str:
    """Return a metric's period, in a lock or a schema."""
    period = metric.one_of("period", PERIODS, app_period)
    if not made_of(period, app_period):
        allowed = " or ".join(f'"{each}"' for each in periods_over(app_period))
        raise metric.error(
            "period", f"a {period} is not made of whole {app_period}s, as the app's. Use {allowed}."
        )
    if period != app_period and send != "early":
        raise metric.error(
            "period", 'needs send = "early" at the top. Add that, or remove this key.'
        )
    return period


def may_follow(period: str, send: str, sticky: bool) -> bool:
    """Return whether a set or a flag with these keys is followed through its period."""
    return send == "early" and period in FOLLOWED_PERIODS and not sticky


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of a key that is given twice, a person would read the first value and JSON the last."""
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"{key!r:.60} is given twice")
        table[key] = value
    return table


def _read_metrics(fields: Fields, period: str, send: str) -> dict[str, Metric]:
    tables = fields.children("metrics")
    if not 1 <= len(tables) <= MAX_METRICS:
        raise fields.error("metrics", f"there are {len(tables):,}. Keep 1 to {MAX_METRICS}.")
    metrics: dict[str, Metric] = {}
    for table in tables:
        metric = METRIC_TYPES[table.one_of("type", METRIC_TYPES)](table)
        if metric.name in metrics:
            raise table.error("name", f"{metric.name!r} is repeated. List it once.")
        metric.period = read_period(table, period, send)
        if metric.followed and not may_follow(metric.period, send, metric.sticky):
            raise table.error(
                "followed", 'needs send = "early", a week or a month, and no sticky. Plan it anew.'
            )
        metrics[metric.name] = metric
    for table, metric in zip(tables, metrics.values()):
        metric.link(table, metrics)
    joined = {part.metric for metric in metrics.values() for part in metric.parts}
    for table, metric in zip(tables, metrics.values()):
        if not metric.sent and metric not in joined:
            raise table.error("mechanism", "only a part of a joint may have none. Plan it anew.")
        if table.table["mechanism"]["name"] == SHARED and "secure" not in fields:
            raise table.error("mechanism", "needs a partner, and the lock has none. Plan it anew.")
    return metrics
