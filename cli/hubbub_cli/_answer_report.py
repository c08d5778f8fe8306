"""A query's answer as lines for a terminal."""

from hubbub.core.terminal import printable
from hubbub_analysis.kinds.base import Json
from hubbub_cli._columns import columns
from hubbub_dashboards import digits
from hubbub_dashboards.figures import figures

_PROVISIONAL = "Provisional: uploads for recent periods are still arriving."


def answer_lines(answer: Json) -> list[str]:
    lines = _selection_lines(f"{answer['app']} {answer['metric']}", answer)
    for group in answer.get("groups", ()):
        name = "(releases without this segment)" if group["group"] is None else group["group"]
        lines += ["", *_selection_lines(printable(name), group)]
    return lines + _notes(answer)


def comparison_lines(comparison: Json) -> list[str]:
    lines = [_heading(side.title(), comparison[side]) for side in ("current", "baseline")]
    if comparison["suppressed"]:
        return [*lines, "One side has too few reports to compare."]
    is_mean = comparison["type"] == "number"
    rows = [["", "Change" if is_mean else "Change in points", _interval_title(comparison), ""]]
    for change in comparison["changes"]:
        bounds = change["difference"], change["low"], change["high"]
        shown = digits.number(*bounds, signed=True) if is_mean else digits.points(*bounds)
        verdict = "real" if change["real"] else "may be noise"
        rows.append([printable(change["name"]), shown.value, shown.interval, verdict])
    sides = comparison["current"]["warnings"] + comparison["baseline"]["warnings"]
    warnings = list(dict.fromkeys(comparison["warnings"] + sides))
    return lines + columns(rows) + _notes(comparison | {"warnings": warnings})


def _heading(title: str, answer: Json) -> str:
    dates = f", {answer['from']} to {answer['to']}" if answer["uploads"] else ""
    return f"{title}: {answer['reports']:,} reports in {answer['uploads']:,} uploads{dates}"


def _interval_title(answer: Json) -> str:
    return f"{100 * answer['confidence']:g}% interval"


def _selection_lines(title: str, answer: Json) -> list[str]:
    lines = [_heading(title, answer)]
    if answer["suppressed"]:
        return [*lines, f"  No estimate is shown from fewer than {answer['min_crowd']:,} reports."]
    ranked = answer["type"] != "histogram" and len(answer.get("items", ())) > 1
    rows = [["", "Estimate", _interval_title(answer), ""]]
    for figure in figures(answer):
        bounds = figure["value"], figure["low"], figure["high"]
        name, remark = printable(figure["name"]), ""
        if figure["figure"] == "quantile":
            shown = digits.quantile(*bounds)
        elif figure["figure"] == "mean":
            shown = digits.number(*bounds)
        else:
            shown = digits.share(*bounds)
            if figure["figure"] != "item":
                name = f"({name.replace('_', ' ')})"
        if figure.get("above_zero") is False:
            remark = "can't be told from 0"
        elif ranked and "rank_low" in figure:
            ranks = dict.fromkeys((figure["rank_low"], figure["rank_high"]))
            remark = "rank " + " to ".join(map(str, ranks))
        rows.append([name, shown.value, shown.interval, remark])
    return lines + columns(rows)


def _notes(answer: Json) -> list[str]:
    notes = [f"Warning: {printable(warning)}" for warning in answer["warnings"]]
    if answer["provisional"]:
        notes.append(_PROVISIONAL)
    return ["", *notes] if notes else []
