"""What `hubbub plan --detect` prints: how long it takes to tell a share from none."""

from collections.abc import Iterator, Sequence

from hubbub import Plan
from hubbub_analysis.alternatives import Alternative, other_budgets, sharper_ways
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.forecast import MOST_YEARS, forecast, own_periods, periods_to_detect
from hubbub_analysis.schema import MetricSchema, Schema
from hubbub_analysis.words import counted
from hubbub_cli._columns import columns, paragraph
from hubbub_cli._forecast_report import devices_in_words


def detection_lines(schema: Schema, plan: Plan, fleet: Fleet, share: float) -> list[str]:
    """Return how long each metric takes to tell `share` from none, and what would shorten that."""
    metrics = [
        m for m in schema.metrics if forecast(plan, m.name, fleet).smallest_share is not None
    ]
    if not metrics:
        return ["No metric that is sent by itself has shares, so --detect has nothing to show."]
    budgets = other_budgets(schema)
    rows = [["Metric", "", "Takes"]]
    for metric in metrics:
        ways = [*sharper_ways(schema, plan, metric), *budgets]
        rows += _rows(plan, metric, ways, fleet, share)
    return [
        f"To tell a share of {100 * share:g}% from none, with "
        f"{devices_in_words(plan, fleet.devices)}:",
        *columns(rows, left=2),
        "",
        *paragraph(
            "By then the share is told from zero about four times in five. Each change is made "
            "alone, and is listed only if it shortens the wait. Four times the devices "
            f"shortens it to a {'sixteenth' if plan.secure else 'quarter'}."
        ),
    ]


def _rows(
    plan: Plan, metric: MetricSchema, ways: Sequence[Alternative], fleet: Fleet, share: float
) -> Iterator[list[str]]:
    planned = periods_to_detect(plan, metric.name, fleet, share)
    yield [metric.name, "as planned", _time(planned, metric.period)]
    for way in (each for each in ways if metric.name in each.plan.metrics):
        periods = periods_to_detect(way.plan, metric.name, fleet, share, way.variant)
        if periods and (planned is None or periods < planned):
            yield ["", way.words, _time(periods, metric.period)]


def _time(periods: int | None, period: str) -> str:
    if periods is None:
        return f"over {MOST_YEARS} years"
    months = own_periods("month", periods, period)
    if period == "month" or months < 2:
        return counted(periods, period)
    return f"{counted(periods, period)}, or about {counted(months, 'month')}"
