"""Running known values through the real mechanisms and estimates, to see how close they come."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.metrics.set import SetMetric
from hubbub.core.seal import draw_reports
from hubbub_analysis.caps import HeldSets, best_cap, cap_errors
from hubbub_analysis.kinds.base import Asked, Json, Part
from hubbub_analysis.kinds.registry import KINDS

Held = Mapping[str, Any]  # one device-period's held values, by metric
CONFIDENCE = 0.95
_MISSED_SHOWN = 10
_ROUNDING = 1e-9


class Figure(NamedTuple):
    """An estimate as a query shows it."""

    value: float
    low: float
    high: float


class _Run(NamedTuple):
    reports: int
    figures: dict[str, Figure] | None  # None where a query would be suppressed
    warnings: list[str]


def draw_parts(plan: Plan, uploads: Sequence[Held], source: random.Random) -> list[Part[Any]]:
    """Each metric's tally when every device-period is randomized once."""
    drawn: list[list[bytes]] = [[] for _ in plan.metrics]
    for held in uploads:
        for index, report in draw_reports(plan, held, source.randrange).items():
            drawn[index].append(report)
    parts = []
    for metric, reports in zip(plan.metrics.values(), drawn, strict=True):
        matrix = np.frombuffer(b"".join(reports), np.uint8)
        counts = KINDS[metric.type].tally(
            metric, matrix.reshape(-1, metric.mechanism.report_length)
        )
        parts.append(Part(metric, len(uploads), len(reports), counts))
    return parts


def simulate(
    plan: Plan,
    uploads: Sequence[Held],
    runs: int,
    seed: int,
    after_run: Callable[[], None] = lambda: None,
) -> Json:
    """The object that `hubbub simulate --json` prints. The same seed gives the same object."""
    source = random.Random(seed)
    results: dict[str, list[_Run]] = {name: [] for name in plan.metrics}
    for _ in range(runs):
        for part in draw_parts(plan, uploads, source):
            results[part.metric.name].append(_estimate(part, plan.min_crowd))
        after_run()
    return {
        "app": plan.app,
        "epsilon": plan.epsilon,
        "uploads": len(uploads),
        "runs": runs,
        "seed": seed,
        "confidence": CONFIDENCE,
        "min_crowd": plan.min_crowd,
        "metrics": [
            _summary(plan, name, [held.get(name) for held in uploads], results[name])
            for name in plan.metrics
        ],
    }


def _estimate(part: Part[Any], min_crowd: int) -> _Run:
    if part.reports < max(min_crowd, 1):
        return _Run(part.reports, None, [])
    estimate = KINDS[part.metric.type].estimate([part], Asked(CONFIDENCE, min_crowd))
    figures = {
        item["name"]: Figure(item["share"], item["low"], item["high"])
        for item in estimate.keys.get("items", ())
    }
    if mean := estimate.keys.get("mean"):
        figures["mean"] = Figure(mean["value"], mean["low"], mean["high"])
    return _Run(part.reports, figures, estimate.warnings)


def _summary(plan: Plan, name: str, held: Sequence[Any], runs: Sequence[_Run]) -> Json:
    metric = plan.metrics[name]
    kind = KINDS[metric.type]
    truth = kind.truth(metric, held)
    answered = [run for run in runs if run.figures is not None]
    shown = answered[0] if answered else runs[0]
    # A mean that no device recorded has no truth, while a string that none held has a share of 0.
    judged = list(_judged(answered, truth, kind.open_ended))
    squares = [(figure.value - true) ** 2 for figure, true in judged]
    summary: Json = {
        "metric": name,
        "type": metric.type,
        "reports": shown.reports,
        "suppressed_runs": len(runs) - len(answered),
        "rmse": float(np.sqrt(np.mean(squares))) if judged else None,
        "coverage": _coverage(judged),
        "warnings": shown.warnings,
        "figures": _beside_truth(shown.figures or {}, truth, kind.open_ended),
    }
    if isinstance(metric, SetMetric):
        errors = cap_errors(plan, name, held)
        cut = HeldSets(metric, held).kept(metric.max_items).tolist()
        cut_truth = dict(zip(metric.items, cut, strict=True))
        summary["max_items"] = {
            "current": metric.max_items,
            "best": best_cap(errors),
            "sets_cut": sum(len(items or ()) > metric.max_items for items in held) / len(held),
            "coverage_after_cut": _coverage(list(_judged(answered, cut_truth, False))),
            "expected": [{"max_items": cap, "rmse": error} for cap, error in errors.items()],
        }
    return summary


def _judged(
    runs: Sequence[_Run], truth: Mapping[str, float], open_ended: bool
) -> Iterator[tuple[Figure, float]]:
    for run in runs:
        for name, figure in (run.figures or {}).items():
            if open_ended or name in truth:
                yield figure, truth.get(name, 0.0)


def _coverage(judged: Sequence[tuple[Figure, float]]) -> float | None:
    covered = [low - _ROUNDING <= true <= high + _ROUNDING for (_, low, high), true in judged]
    return sum(covered) / len(covered) if covered else None


def _beside_truth(
    figures: Mapping[str, Figure], truth: Mapping[str, float], open_ended: bool
) -> list[Json]:
    """The figures in the query's order, then the largest truths that got no estimate."""
    missed = sorted((name for name in truth if name not in figures), key=lambda name: -truth[name])
    rows = []
    for name in [*figures, *(missed[:_MISSED_SHOWN] if open_ended else missed)]:
        value, low, high = figures.get(name, (None, None, None))
        true = truth.get(name, 0.0 if open_ended else None)
        rows.append({"name": name, "truth": true, "estimate": value, "low": low, "high": high})
    return rows
