"""What `hubbub simulate` prints."""

from collections.abc import Sequence

from hubbub.core.terminal import printable
from hubbub_analysis.kinds.base import Json
from hubbub_cli._columns import columns, paragraph
from hubbub_dashboards import digits

_ROWS = 10
_WORTH_CHANGING = 0.97  # of the present error


def truth_table(figures: Sequence[Json], is_share: bool) -> list[str]:
    """Each figure's estimate and interval beside its truth, marking the intervals that miss."""
    rows = [["", "Truth", "Estimate", "95% interval", ""]]
    for figure in figures:
        truth, name = figure["truth"], printable(figure["name"])
        true = "none" if truth is None else f"{truth:.2%}" if is_share else f"{truth:,.6g}"
        if figure["estimate"] is None:
            rows.append([name, true, "not found", "", ""])
            continue
        low, high = figure["low"], figure["high"]
        shown = (digits.share if is_share else digits.number)(figure["estimate"], low, high)
        missed = truth is not None and not low <= truth <= high
        rows.append([name, true, shown.value, shown.interval, "missed" if missed else ""])
    return columns(rows)


def simulation_lines(result: Json) -> list[str]:
    lines = paragraph(
        f"{result['app']} at epsilon {result['epsilon']:g}: {result['uploads']:,} uploads, "
        f"{result['runs']:,} runs with --seed {result['seed']}. The tables show one run; error and "
        "coverage are over all."
    )
    for metric in result["metrics"]:
        lines += ["", f"{metric['metric']} ({metric['type']}), {metric['reports']:,} reports"]
        lines += _metric_lines(metric, result)
    return lines


def _metric_lines(metric: Json, result: Json) -> list[str]:
    figures, is_share = metric["figures"], metric["type"] != "number"
    lines, notes = [], []
    if suppressed := metric["suppressed_runs"]:
        notes.append(
            f"In {suppressed:,} of the runs a query would show nothing, as it had fewer reports "
            f"than min_crowd ({max(result['min_crowd'], 1):,}). Add devices, or lower min_crowd."
        )
    if suppressed < result["runs"]:
        lines = truth_table(figures[:_ROWS], is_share) if figures else ["  Nothing was found."]
        if len(figures) > _ROWS:
            lines.append(f"  ...and {len(figures) - _ROWS:,} more, which --json lists.")
    if metric["rmse"] is not None:
        error = _points(metric["rmse"]) if is_share else f"{metric['rmse']:,.3g}"
        notes.append(f"Error (RMSE): {error}. Intervals that held: {metric['coverage']:.1%}.")
    if "max_items" in metric:
        notes += _cap_notes(metric["max_items"])
    return lines + [line for note in notes + metric["warnings"] for line in paragraph(note, "  ")]


def _points(share: float) -> str:
    return f"{100 * share:.3g} points"


def _cap_notes(cap: Json) -> list[str]:
    expected = {each["max_items"]: each["rmse"] for each in cap["expected"]}
    current, best = cap["current"], cap["best"]
    notes = []
    if cap["sets_cut"] and cap["coverage_after_cut"] is not None:
        notes.append(
            f"max_items = {current} cuts {cap['sets_cut']:.1%} of the sets, which understates use. "
            f"Intervals are for the cut sets, where {cap['coverage_after_cut']:.1%} held."
        )
    if expected[best] < _WORTH_CHANGING * expected[current]:
        notes.append(
            f"max_items = {best} would serve best: an expected error of {_points(expected[best])}, "
            f"against {_points(expected[current])} at {current}."
        )
    elif best == current:
        notes.append(f"max_items = {best} serves best; keep it.")
    else:
        notes.append(f"max_items = {best} would serve best, but {current} is within 3% of it.")
    return notes
