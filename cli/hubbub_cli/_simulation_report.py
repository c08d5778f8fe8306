"""What `hubbub simulate` prints."""

from collections.abc import Sequence

from msgspec import UNSET

from hubbub.core.terminal import printable
from hubbub_analysis.words import counted
from hubbub_cli._columns import columns, paragraph
from hubbub_dashboards import digits
from hubbub_lab.simulation import CapAdvice, Compared, Gap, MetricResult, Simulation

_ROWS = 10
_WORTH_CHANGING = 0.97  # of the present error


def truth_table(figures: Sequence[Compared]) -> list[str]:
    """Return a table of each estimate beside its truth, which marks the intervals that miss."""
    early = any(figure.sent is not UNSET for figure in figures)
    rows = [["", "Truth", *["Sent"] * early, "Estimate", "95% interval", ""]]
    for figure in figures:
        truths = [figure.truth] if figure.sent is UNSET else [figure.truth, figure.sent]
        row = [printable(figure.name), *(_exact(each, figure.is_share) for each in truths)]
        if figure.estimate is None or figure.low is None or figure.high is None:
            rows.append([*row, "not found" if figure.low is None else "unknown", "", ""])
            continue
        rounded = digits.share if figure.is_share else digits.number
        shown = rounded(figure.estimate, figure.low, figure.high)
        rows.append([*row, shown.value, shown.interval, "missed" if figure.missed else ""])
    return columns(rows)


def simulation_lines(result: Simulation) -> list[str]:
    """Return the report of a simulation: for each metric a table, its error, and advice."""
    mode = " in secure mode" if result.trust == "secure" else ""
    yearly = f" ({result.yearly_epsilon:g} a year)" if result.yearly_epsilon else ""
    lines = paragraph(
        f"{result.app} at epsilon {result.epsilon:.3g}{yearly}{mode}: "
        f"{counted(result.uploads, 'upload')}, {counted(result.runs, 'run')} with --seed "
        f"{result.seed}. The tables show one run; error and coverage are over all."
    )
    if result.send == "early":
        lines += paragraph(
            "Truth is all that devices recorded in a period. Sent is what their uploads covered, "
            "before noise. A followed metric misses what comes after a device's last check-in. Any "
            "other is read at the period's first run, and later records wait for the next."
        )
    for metric in result.metrics:
        lines += ["", _heading(metric, result), *_metric_lines(metric, result)]
    return lines


def _heading(metric: MetricResult, result: Simulation) -> str:
    period = f", each {metric.period}" if result.send == "early" else ""
    if metric.followed:
        period = f", followed through each {metric.period}"
    batches = f" in {metric.batches:,} batch{'es' * (metric.batches > 1)}" if metric.batches else ""
    check_ins = f", {metric.check_ins:,} check-ins in all" if metric.followed else ""
    return (
        f"{metric.metric} ({metric.type}{period}), {metric.reports:,} reports{batches}{check_ins}"
    )


def _metric_lines(metric: MetricResult, result: Simulation) -> list[str]:
    figures, is_share = metric.figures, all(figure.is_share for figure in metric.figures)
    lines, notes = [], []
    if suppressed := metric.suppressed_runs:
        notes.append(
            f"In {suppressed:,} of the runs a query would show nothing, as it had fewer reports "
            f"than min_crowd ({max(result.min_crowd, 1):,}). Add devices, or lower min_crowd."
        )
    if suppressed < result.runs:
        lines = truth_table(figures[:_ROWS]) if figures else ["  Nothing was found."]
        if len(figures) > _ROWS:
            lines.append(f"  ...and {len(figures) - _ROWS:,} more, which --json lists.")
    if metric.rmse is not None:
        error = _amount(metric.rmse, is_share)
        notes.append(f"Error (RMSE): {error}. Intervals that held: {metric.coverage:.1%}.")
    if metric.gap:
        notes += _gap_notes(metric.gap, is_share)
    if metric.max_items:
        notes += _cap_notes(metric.max_items)
    return lines + [line for note in notes + metric.warnings for line in paragraph(note, "  ")]


def _exact(value: float | None, is_share: bool) -> str:
    return "none" if value is None else f"{value:.2%}" if is_share else f"{value:,.6g}"


def _amount(value: float, is_share: bool = True) -> str:
    return f"{100 * value:.3g} points" if is_share else f"{value:,.3g}"


def _gap_notes(gap: Gap, is_share: bool) -> list[str]:
    if not round(gap.largest, 9):
        return []
    verb = "understates" if gap.largest < 0 else "overstates"
    note = (
        f"Early sending {verb} {printable(gap.figure)} by {_amount(abs(gap.largest), is_share)}, "
        "which is its largest gap."
    )
    if gap.coverage_of_sent is not None:
        note += f" Intervals are for what was sent, where {gap.coverage_of_sent:.1%} held."
    return [note]


def _cap_notes(cap: CapAdvice) -> list[str]:
    expected = {each.max_items: each.rmse for each in cap.expected}
    current, best = cap.current, cap.best
    notes = []
    if cap.sets_cut and cap.coverage_after_cut is not None:
        notes.append(
            f"max_items = {current} cuts {cap.sets_cut:.1%} of the sets, which understates use. "
            f"Intervals are for the cut sets, where {cap.coverage_after_cut:.1%} held."
        )
    if expected[best] < _WORTH_CHANGING * expected[current]:
        notes.append(
            f"max_items = {best} would serve best: an expected error of {_amount(expected[best])}, "
            f"against {_amount(expected[current])} at {current}."
        )
    elif best == current:
        notes.append(f"max_items = {best} serves best; keep it.")
    else:
        notes.append(f"max_items = {best} would serve best, but {current} is within 3% of it.")
    return notes
