"""Reading and checking hubbub.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from hubbub.core.fields import Fields, PlanError
from hubbub.core.metrics.base import MAX_DESCRIPTION
from hubbub.core.periods import PERIODS
from hubbub.core.plan import MAX_CROWD, MAX_EPSILON, MAX_METRICS, MIN_EPSILON, OTHER
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.kinds.registry import KINDS

_KEYS = ("app", "epsilon", "period", "min_crowd", "lifetime_epsilon", "segments", "metrics")
_METRIC_KEYS = ("type", "description", "sticky", "weight")
_DEFAULT_CROWD = 100
_WEIGHTS = (0.01, 100)


@dataclass(frozen=True)
class MetricSchema:
    name: str
    type: str
    description: str
    sticky: bool
    weight: float
    keys: Json  # the type's own keys, as the lock has them


@dataclass(frozen=True)
class Schema:
    source: str
    app: str
    epsilon: float
    period: str
    min_crowd: int
    lifetime_epsilon: float | None
    segments: dict[str, tuple[str, ...]]  # each with "other" among its values
    metrics: tuple[MetricSchema, ...]


class _SchemaFields(Fields):
    def _to_number(self, key: str, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.error(key, f"must be a number without quotes, not {value!r:.60}.")
        return value


def load_schema(path: str | Path) -> Schema:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PlanError(
            f"{path}: {error.strerror}. Check the path, or write a schema with `hubbub init`."
        ) from None
    except UnicodeDecodeError:
        raise PlanError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    return parse_schema(text, str(path))


def parse_schema(text: str, source: str) -> Schema:
    try:
        fields = _SchemaFields(tomllib.loads(text), source)
    except (ValueError, RecursionError) as error:
        is_lock = text.lstrip().startswith("{")
        fix = "This looks like a lock; give its schema." if is_lock else "Correct the TOML there."
        raise PlanError(f"{source}: {error}. {fix}") from None
    fields.allow_only(_KEYS)
    epsilon = fields.number("epsilon", MIN_EPSILON, MAX_EPSILON)
    segments = _read_segments(fields)
    return Schema(
        source=source,
        app=fields.name("app"),
        epsilon=epsilon,
        period=fields.one_of("period", PERIODS, default="day"),
        min_crowd=fields.integer("min_crowd", 0, MAX_CROWD, default=_DEFAULT_CROWD),
        lifetime_epsilon=(
            fields.number("lifetime_epsilon", epsilon) if "lifetime_epsilon" in fields else None
        ),
        segments=segments,
        metrics=_read_metrics(fields, segments),
    )


def _read_segments(fields: Fields) -> dict[str, tuple[str, ...]]:
    if "segments" not in fields:
        return {}
    table = fields.child("segments")
    segments = {}
    for name in table.table:
        values = table.items(table.check_name(name, name))
        segments[name] = values if OTHER in values else (*values, OTHER)
    return segments


def _read_metrics(fields: Fields, segments: dict[str, tuple[str, ...]]) -> tuple[MetricSchema, ...]:
    if not fields.table.get("metrics"):
        raise fields.error("metrics", 'there are none. Add one: [metrics.crashed] type = "flag"')
    table = fields.child("metrics")
    if len(table.table) > MAX_METRICS:
        raise fields.error("metrics", f"there are {len(table.table):,}. Keep it to {MAX_METRICS}.")
    metrics = []
    for name in table.table:
        if table.check_name(name, name) in segments:
            raise table.error(name, "a segment has this name too. Rename one of them.")
        metrics.append(_read_metric(name, table.child(name)))
    return tuple(metrics)


def _read_metric(name: str, fields: Fields) -> MetricSchema:
    if "type" not in fields:  # perhaps it is only misspelled
        every = {key for kind in KINDS.values() for key in kind.schema_keys}
        fields.allow_only({*_METRIC_KEYS, *every})
    type_name = fields.one_of("type", KINDS)
    kind = KINDS[type_name]
    fields.allow_only(_METRIC_KEYS + kind.schema_keys)
    return MetricSchema(
        name=name,
        type=type_name,
        description=fields.text("description", MAX_DESCRIPTION, default=""),
        sticky=fields.boolean("sticky"),
        weight=fields.number("weight", *_WEIGHTS) if "weight" in fields else 1.0,
        keys=kind.read(fields),
    )
