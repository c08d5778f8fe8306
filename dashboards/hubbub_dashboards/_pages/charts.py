"""What static/charts.js draws. Plotly reads markup in labels, so no outside text goes in here."""

from collections.abc import Sequence
from datetime import datetime

from hubbub.core.periods import period_end
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.words import counted
from hubbub_dashboards._pages.rows import Figure, share_figure
from hubbub_dashboards._pages.wording import day

_PROVISIONAL = " · provisional"


def activity_chart(periods: Sequence[Json]) -> Json:
    return {
        "kind": "activity",
        "points": [
            {
                "x": each["period"].removesuffix("Z"),
                "y": each["uploads"],
                "provisional": each["provisional"],
                "text": [
                    day(each["period"]) + _PROVISIONAL * each["provisional"],
                    counted(each["uploads"], "device"),
                ],
            }
            for each in periods
        ],
    }


def trend_chart(trend: Sequence[tuple[Json, Figure | None]], period: str, shares: bool) -> Json:
    """Runs of consecutive periods that have an estimate: no line is drawn across a gap."""
    runs: list[list[Json]] = []
    expected = None
    for group, figure in trend:
        if figure is None:
            continue
        start = _start(group["group"])
        if start != expected:
            runs.append([])
        expected = period_end(period, start)
        runs[-1].append(
            {
                "x": group["group"].removesuffix("Z"),
                "provisional": group["provisional"],
                **_point(day(group["group"]) + _PROVISIONAL * group["provisional"], figure),
            }
        )
    return {"kind": "trend", "shares": shares, "runs": runs}


def distribution_chart(buckets: Sequence[Json]) -> Json:
    points = [{"x": each["name"], **_point(each["name"], share_figure(each))} for each in buckets]
    return {"kind": "distribution", "shares": True, "points": points}


def _point(title: str, figure: Figure) -> Json:
    text = [title, str(figure.shown)]
    return {"y": figure.value, "low": figure.low, "high": figure.high, "text": text}


def _start(period_name: str) -> int:
    moment = period_name if "T" in period_name else f"{period_name}T00:00Z"
    return int(datetime.fromisoformat(moment).timestamp())
