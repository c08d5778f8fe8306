"""Answers as CSV that a spreadsheet opens as text and numbers, never as formulas."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from hubbub_analysis.kinds.base import Json
from hubbub_dashboards._visible import visible
from hubbub_dashboards.figures import figures

_BOUNDED = ("value", "low", "high")
_ITEM_DETAIL = ("unbiased", "std_error", "rank_low", "rank_high", "above_zero")
_SELECTION = ("from", "to", "uploads", "reports")
_STATE = ("confidence", "suppressed", "provisional", "warnings")
_SIDES = ("current", "baseline")
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_BEFORE_FORMULA = re.compile(r'(^|;)(?=[ "]*[-=+@＝＋－＠])')


def answer_csv(answer: Json) -> str:
    """A query's or a comparison's answer, with a row for each figure.

    A grouped answer gives its groups' rows and no total. An answer without figures gives one row
    without them, which says whether it is suppressed.
    """
    if "changes" in answer:
        sides = [f"{side}_{key}" for side in _SIDES for key in _BOUNDED + _SELECTION]
        columns = ["app", "metric", "name", "difference", "low", "high", "real", *sides, *_STATE]
        return table_csv(columns, _rows(answer, _change_rows(answer), answer["warnings"]))
    grouped = ["group"] if "groups" in answer else []
    columns = ["app", "metric", *grouped, "figure", "name", *_BOUNDED, *_ITEM_DETAIL]
    parts = answer.get("groups") or [answer]
    rows = (row for part in parts for row in _rows(part, figures(part), part["warnings"]))
    return table_csv([*columns, *_SELECTION, *_STATE], rows)


def table_csv(columns: Sequence[str], rows: Iterable[Json]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _rows(answer: Json, details: Iterable[Json], warnings: Sequence[str]) -> Iterator[Json]:
    """The warnings stand once, in the first row."""
    for at, detail in enumerate(list(details) or [{}]):
        yield {**answer, "warnings": "" if at else " ".join(warnings), **detail}


def _change_rows(comparison: Json) -> Iterator[Json]:
    by_name = {
        side: {
            figure["name"]: figure
            for figure in figures(comparison[side])
            if figure["figure"] in ("item", "mean")
        }
        for side in _SIDES
    }
    for change in comparison["changes"] or [{}]:
        row = dict(change)
        for side in _SIDES:
            figure = by_name[side].get(change.get("name"), {})
            row |= {f"{side}_{key}": figure.get(key) for key in _BOUNDED}
            row |= {f"{side}_{key}": comparison[side][key] for key in _SELECTION}
        yield row


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return _BEFORE_FORMULA.sub(r"\1'", visible(value)) if isinstance(value, str) else value
