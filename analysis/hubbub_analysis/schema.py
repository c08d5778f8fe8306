"""Reading and checking the text of a hubbub.toml."""

import tomllib
from dataclasses import dataclass, replace
from fractions import Fraction
from urllib.parse import urlsplit

from hubbub.core import plan
from hubbub.core.fields import Fields, PlanError
from hubbub.core.metrics import METRIC_TYPES
from hubbub.core.metrics.base import MAX_DESCRIPTION, OTHER, Metric
from hubbub.core.periods import PERIODS
from hubbub.core.secure.trust import Secure
from hubbub.core.segments import AUTOMATIC
from hubbub_analysis._toml_mistakes import advice_on
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.secure_schema import Read, read_secure
from hubbub_analysis.yearly_schema import check_one_period, read_epsilons

_KEYS = (
    *("app", "formerly", "recipient", "privacy_url", "period", "parser"),
    *("epsilon", "yearly_epsilon", "lifetime_epsilon"),
    *("send", "count_devices", "min_crowd", "segments", "secure", "metrics"),
)
_METRIC_KEYS = ("type", "description", "sticky", "weight", "period")
_DEFAULT_CROWD = 100
_LONGEST_PARSER = 1000
_WEIGHTS = (0.01, 100)
_WEIGHT_RANGE = "from {} to {}".format(*_WEIGHTS)
_ANY_ODDS = Fraction(2)


@dataclass(frozen=True)
class MetricSchema:
    """One checked `[metrics.NAME]` table, before any mechanism is chosen."""

    name: str
    type: str
    description: str
    sticky: bool
    weight: float  # 0 for a part that is sent only in its joints
    keys: Json  # the type's own keys, as the lock has them
    period: str = "day"

    @property
    def followed(self) -> bool:
        """Whether devices follow the metric through its period, with check-ins."""
        return "followed" in self.keys

    def with_odds(self, odds: Fraction = _ANY_ODDS) -> Metric:
        """Return the metric as it would be planned alone at these odds, with no parts linked."""
        kind = KINDS[self.type]
        design = {} if kind.has_parts else kind.design(self.keys, odds).keys
        table = {"name": self.name, "type": self.type} | self.keys | design
        metric = METRIC_TYPES[self.type](Fields(table, self.name))
        metric.period = self.period
        return metric


@dataclass(frozen=True)
class Schema:
    """The checked contents of a hubbub.toml, with defaults filled in."""

    source: str
    app: str
    formerly: tuple[str, ...]
    recipient: str
    privacy_url: str
    epsilon: float  # a secure schema may leave it out, and then it follows from the next
    yearly_epsilon: float | None
    lifetime_epsilon: float | None
    period: str
    send: str
    count_devices: bool
    min_crowd: int
    segments: dict[str, tuple[str, ...]]  # each with "other" among its values
    auto_segments: tuple[str, ...]
    secure: Secure | None
    metrics: tuple[MetricSchema, ...]
    parser: str  # where the app's command-line parser is, for `hubbub sync`; no lock has it


class _SchemaFields(Fields):
    def _to_number(self, key: str, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.error(key, f"must be a number without quotes, not {value!r:.60}.")
        return value


def parse_schema(text: str | bytes, source: str, read: Read | None = None) -> Schema:
    """Read and check the text of a hubbub.toml, or raise a PlanError that names `source`.

    `read` loads a file that the schema names, such as its partner.json.
    """
    fields = _SchemaFields(_parse_toml(text, source), source)
    fields.allow_only(_KEYS)
    parser = fields.text("parser", _LONGEST_PARSER, "")
    period = fields.one_of("period", PERIODS, default="day")
    send, count_devices = plan.read_sending(fields)
    segments = _read_segments(fields)
    secure = read_secure(fields, segments, read)
    epsilon, yearly_epsilon = read_epsilons(fields, secure, period, send)
    schema = Schema(
        source=source,
        app=fields.name("app"),
        formerly=plan.read_formerly(fields),
        recipient=" ".join(fields.text("recipient", plan.MAX_RECIPIENT, "").split()),
        privacy_url=_read_privacy_url(fields),
        epsilon=epsilon,
        yearly_epsilon=yearly_epsilon,
        lifetime_epsilon=(
            fields.number("lifetime_epsilon", epsilon) if "lifetime_epsilon" in fields else None
        ),
        period=period,
        send=send,
        count_devices=count_devices,
        min_crowd=fields.integer("min_crowd", 0, plan.MAX_CROWD, default=_DEFAULT_CROWD),
        segments=segments,
        auto_segments=tuple(name for name in segments if fields.table["segments"][name] == "auto"),
        secure=secure,
        metrics=_read_metrics(fields, segments, period, send),
        parser=parser,
    )
    if yearly_epsilon and not secure:
        check_one_period(fields, {metric.name: metric.period for metric in schema.metrics})
    return schema


def _parse_toml(text: str | bytes, source: str) -> Json:
    try:
        text = text if isinstance(text, str) else text.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise PlanError(f"{source}: is not UTF-8 text. Save it as UTF-8.") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise PlanError(f"{source}: {error}. {advice_on(text, str(error))}") from None


def _read_privacy_url(fields: Fields) -> str:
    url = fields.text("privacy_url", plan.MAX_URL, "")
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and url.split() == [url]
    except ValueError:
        is_web = False
    if url and not is_web:
        wanted = 'a web address, like "https://example.com/privacy"'
        raise fields.error("privacy_url", f"must be {wanted}, not {url!r:.60}.")
    return url


def _read_segments(fields: Fields) -> dict[str, tuple[str, ...]]:
    if "segments" not in fields:
        return {}
    table = fields.child("segments")
    segments = {}
    for name, given in table.table.items():
        table.check_name(name, name)
        _refuse_unquoted_dot(table, name, 0, "{} = [...]")
        if given == "auto" and name not in AUTOMATIC:
            *others, last = AUTOMATIC
            known = f"{', '.join(others)} and {last}"
            raise table.error(name, f'only {known} can be "auto". List the values of this one.')
        values = AUTOMATIC[name] if given == "auto" else table.items(name)
        segments[name] = values if OTHER in values else (*values, OTHER)
    return segments


def _read_metrics(
    fields: Fields, segments: dict[str, tuple[str, ...]], period: str, send: str
) -> tuple[MetricSchema, ...]:
    if not fields.table.get("metrics"):
        raise fields.error("metrics", 'there are none. Add one: [metrics.crashed] type = "flag"')
    table = fields.child("metrics")
    if len(table.table) > plan.MAX_METRICS:
        limit = plan.MAX_METRICS
        raise fields.error("metrics", f"there are {len(table.table):,}. Keep it to {limit}.")
    metrics = []
    for name in table.table:
        if table.check_name(name, name) in segments:
            raise table.error(name, "a segment has this name too. Rename one of them.")
        own = table.child(name)
        _refuse_unquoted_dot(table, name, 1, "[metrics.{}]")
        metrics.append(_read_metric(name, own, plan.read_period(own, period, send), send))
        if (why := KINDS[metrics[-1].type].needs_secure) and "secure" not in fields:
            raise own.error(
                "type",
                f"a {metrics[-1].type} needs secure mode: {why}. Add a [secure] table that names a "
                "partner.",
            )
    return _linked(table, metrics)


def _linked(table: Fields, metrics: list[MetricSchema]) -> tuple[MetricSchema, ...]:
    """The metrics, with the keys that follow from their parts."""
    drafts: dict[str, Metric] = {}
    if any(KINDS[metric.type].has_parts for metric in metrics):
        drafts = {metric.name: metric.with_odds() for metric in metrics}
        for at, metric in enumerate(metrics):
            keys = KINDS[metric.type].link(table.child(metric.name), drafts[metric.name], drafts)
            metrics[at] = replace(metric, keys=metric.keys | keys)
    joined = {part.metric.name for draft in drafts.values() for part in draft.parts}
    for metric in metrics:
        if not metric.weight and metric.name not in joined:
            raise table.child(metric.name).error(
                "weight", f"only a part of a joint may have 0. Use one {_WEIGHT_RANGE}."
            )
    return tuple(metrics)


def _refuse_unquoted_dot(table: Fields, name: str, depth: int, form: str) -> None:
    """TOML reads `ui.theme` as a key `theme` in a table `ui`. A value should have `depth` levels of
    tables, and any more come from such a name.
    """
    path, value = [name], table.table[name]
    while _depth(value) > depth:
        path.append(max(value, key=lambda key: _depth(value[key])))
        value = value[path[-1]]
    if len(path) > 1:
        dotted = ".".join(path)
        quoted = form.format(f'"{dotted}"')
        raise table.error(dotted, f"a name with a dot needs quotes. Write {quoted}")


def _depth(value: object) -> int:
    return 1 + max(map(_depth, value.values())) if isinstance(value, dict) and value else 0


def _read_weight(fields: Fields) -> float:
    if "weight" not in fields:
        return 1.0
    return fields.number("weight") and fields.number("weight", *_WEIGHTS)


def _read_metric(name: str, fields: Fields, period: str, send: str) -> MetricSchema:
    if "type" not in fields:  # perhaps it is only misspelled
        every = {key for kind in KINDS.values() for key in kind.schema_keys}
        fields.allow_only({*_METRIC_KEYS, *every})
    type_name = fields.one_of("type", KINDS)
    kind = KINDS[type_name]
    fields.allow_only(_METRIC_KEYS + kind.schema_keys)
    sticky, weight = fields.boolean("sticky"), _read_weight(fields)
    can_be_followed = METRIC_TYPES[type_name].can_be_followed
    is_followed = can_be_followed and weight and plan.may_follow(period, send, sticky)
    return MetricSchema(
        name=name,
        type=type_name,
        description=fields.text("description", MAX_DESCRIPTION, default=""),
        sticky=sticky,
        weight=weight,
        keys=kind.read(fields) | ({"followed": True} if is_followed else {}),
        period=period,
    )
