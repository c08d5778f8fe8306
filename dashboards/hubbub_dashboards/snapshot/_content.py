"""All that a snapshot says, from frozen summaries and locks. This is `data.json`."""

from collections.abc import Sequence

from msgspec import Struct, field, structs

from hubbub import Plan
from hubbub.core.describe import describe
from hubbub.core.metrics.base import Metric
from hubbub_analysis.counting import selected_of
from hubbub_analysis.estimates import estimate
from hubbub_analysis.explaining import explain
from hubbub_analysis.figures import Figure
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.query import groupings, plans_of
from hubbub_analysis.shapes import Itemized, Ranking, Table
from hubbub_analysis.tallies import Options
from hubbub_dashboards.readings import Reading
from hubbub_dashboards.snapshot._choices import Choices
from hubbub_dashboards.snapshot._figures import Rounding, is_long, limits_of
from hubbub_dashboards.snapshot._freezing import crowd_of
from hubbub_dashboards.snapshot._jitter import SCALE
from hubbub_dashboards.snapshot._summaries import DEVICES, METRIC, PeriodSummary, summaries_of
from hubbub_dashboards.snapshot._totals import (
    CONFIDENCE,
    Total,
    recent,
    stands_out,
    total_of,
    trend_groups,
)
from hubbub_store import Store

GENERATOR = "hubbub snapshot"
MOST_SHOWN = 100  # of a metric's figures


class Results(Struct, kw_only=True):
    """All that a snapshot publishes about one metric."""

    name: str
    title: str  # of its type
    description: str
    shape: str
    period: str
    of: str  # what `latest` counts: devices or uploads
    covers: str  # all of a period's use, a reading at its first run, or some of each
    what: str  # the same, as a sentence
    latest: Total | None = None
    above_zero: list[str] = []  # the shares in `latest` that stand out from the noise
    notes: list[str] = []
    by: str | None = None
    trend: list[Total] = []
    summaries: list[PeriodSummary] = field(name="cells", default_factory=list)

    @property
    def is_shares(self) -> bool:
        return self.shape not in ("mean", "vector")

    @property
    def is_one_figure(self) -> bool:
        return self.shape in ("share", "mean")

    def readings(self, total: Total | None) -> dict[str, Reading]:
        """Return the figures of `total`, which is `latest` or a point of `trend`, by name."""
        found, kind = {}, "item" if self.is_shares else self.shape
        for each in total.figures if total else ():
            figure = Figure(kind, each.name, each.value, each.low, each.high, self.is_shares)
            seen = each.name in self.above_zero if total is self.latest else each.low > 0
            label = self.name if self.is_one_figure else each.label or each.name
            found[each.name] = Reading(each.name, label, figure, "", seen or not self.is_shares)
        return found


class Badge(Struct):
    file: str
    label: str
    message: str


class OtherRelease(Struct):
    """What a release collects, other than the one that the page describes first."""

    release: str
    also: list[str]  # the published metrics that it collects, and the one described first does not
    collected: str


class Snapshot(Struct, kw_only=True):
    """The contents of `data.json`, from which the page and the badges are made."""

    generator: str = GENERATOR
    format: int = 1
    app: str
    confidence: float = CONFIDENCE
    jitter_scale: int = SCALE
    min_crowd: int
    devices: dict[str, list[PeriodSummary]]  # by day, week and month
    notes: list[str]  # on the devices
    metrics: list[Results]
    lapsed: list[str]  # the series, as "devices:day", whose newest summary is left out
    release: str
    trust: str
    collected: str  # as `hubbub describe` prints it
    other_releases: list[OtherRelease]  # newest first; their uploads are in the figures too
    badges: list[Badge] = []

    @property
    def last_day(self) -> str | None:
        series = [*self.devices.values(), *(each.summaries for each in self.metrics)]
        return max((summaries[-1].last_day for summaries in series if summaries), default=None)


async def snapshot_of(store: Store, app: str, choices: Choices) -> Snapshot:
    """Build an app's snapshot from the summaries that are already frozen. Call `freeze` first."""
    plans, summaries = plans_of(await store.plans(), app), summaries_of(await store.frozen(app))
    described, period = choices.described(plans), plans[0].period
    counting = [plan.count_devices for plan in plans]
    notes = []
    if any(counting) and not all(counting):
        notes.append("Weeks, months and new devices leave out releases that do not count devices.")
    if any(plan.send != "early" for plan in plans):
        notes.append("Some devices send only when they next run, so one that runs once is missed.")
    metrics = choices.metrics(plans)
    series = [DEVICES + by for by in groupings(period)] + [METRIC + name for name in metrics]
    shown = {name: [it for it in summaries[name] if _is_shown(name, it)] for name in series}
    return Snapshot(
        app=app,
        min_crowd=crowd_of(plans),
        devices={
            by: shown[DEVICES + by] for by in groupings(period) if by == period or any(counting)
        },
        notes=notes,
        metrics=[
            _results(plans, it, shown[METRIC + name], choices) for name, it in metrics.items()
        ],
        lapsed=[name for name, own in shown.items() if own and own[-1] is not summaries[name][-1]],
        release=described.release,
        trust="secure" if described.secure else "local",
        collected=describe(described),
        other_releases=[
            OtherRelease(
                plan.release,
                [it for it in metrics if it in plan.metrics and it not in described.metrics],
                describe(plan),
            )
            for plan in reversed(plans)
            if plan is not described
        ],
    )


def _is_shown(series: str, summary: PeriodSummary) -> bool:
    return bool(summary.figures if series.startswith(METRIC) else summary.count)


def _results(
    plans: Sequence[Plan], metric: Metric, summaries: list[PeriodSummary], choices: Choices
) -> Results:
    name, kind = metric.name, kind_of(metric)
    having = [plan for plan in plans if name in plan.metrics]
    blank = estimate(selected_of(having[-1], name, []), Options(), 0)
    # Only the locks may be asked, so every release counts, whether or not it has uploads.
    if len({plan.send == "early" and not plan.metrics[name].followed for plan in having}) > 1:
        blank.covers = "mixed"
    blank.so_far = False
    explain(blank)
    results = Results(
        name=name,
        title=kind.title,
        description=" ".join(metric.description.split()),
        shape=str(blank.__struct_config__.tag),
        period=metric.period,
        of="uploads",
        covers=blank.covers,
        what=blank.what,
    )
    if not summaries:
        return results
    rounding, limits = Rounding.of(metric), limits_of(blank)
    latest = summaries[-1:] if is_long(metric) else recent(summaries)
    if len(latest) == 1 and (latest[0].by == metric.period or len(latest[0].days) == 1):
        results.of = "uploads" if metric.period == "hour" else "devices"
    total = results.latest = total_of(latest, rounding, limits)
    if isinstance(blank, Ranking | Table):
        total.figures.sort(key=lambda each: -each.value)
    asked = {item for other, item in choices.badges if other == name}
    shown = {each.name for each in total.figures[:MOST_SHOWN]} | asked
    total.figures = [each for each in total.figures if each.name in shown]
    among = max(len(kind.names(metric)), 1)
    if isinstance(blank, Itemized):
        results.above_zero = [each.name for each in total.figures if stands_out(each, among)]
    # The cells keep every figure, so that a later snapshot never takes back what one published.
    results.summaries = summaries
    of_shown = [
        structs.replace(summary, figures=[each for each in summary.figures if each.name in shown])
        for summary in summaries
    ]
    results.by, groups = trend_groups(of_shown, groupings(metric.period))
    results.trend = [total_of(group, rounding, limits) for group in groups]

    if any(summary.suspect for summary in latest):
        results.notes.append("Some uploads were forged or faulty. Don't rely on these figures.")
    if lost := sum(summary.lost or 0 for summary in latest):
        results.notes.append(f"About {lost:,} more were lost before they could be revealed.")
    if omitted := sum(summary.omitted or 0 for summary in latest):
        results.notes.append(
            f"About {omitted:,} more are left out, as their batches were too small for their noise."
        )
    if isinstance(blank, Ranking) and (blank.max_items or among) < among:
        results.notes.append(f"A device reports {blank.max_items} at most, so shares can run low.")
    if len({frozenset(kind.names(plan.metrics[name])) for plan in having}) > 1:
        results.notes.append("Each share is of the releases that list the item.")
    return results
