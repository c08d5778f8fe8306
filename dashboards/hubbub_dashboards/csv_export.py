"""Answers as CSV that a spreadsheet opens as text and numbers, never as formulas.

Each function yields lines, so that a large table is never held whole. Released columns keep their
places, and new ones go at the end.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import structs

from hubbub.core.marks import AGES
from hubbub_analysis.changes import Comparison
from hubbub_analysis.devices import Devices
from hubbub_analysis.explaining import whom
from hubbub_analysis.shapes import Answer, Itemized, Table
from hubbub_dashboards._visible import visible
from hubbub_dashboards.readings import by_name

CsvRow = Mapping[str, object]
_BOUNDED = ("value", "low", "high")
_ITEM_DETAIL = ("unbiased", "std_error", "rank_low", "rank_high", "above_zero")
_SELECTION = ("from", "to", "uploads", "reports")
_STATE = ("confidence", "suppressed", "provisional", "warnings")
_MEANING = ("filters", "of", "period", "trust", "pending", "spanning", "notes")
_FOLLOWING = ("followed", "check_ins", "new", "unanswered", "covers", "so_far", "whom")
_VERSUS = ("difference", "low", "high", "verdict")
_AMONG_NEW = ("difference", "low", "high", "current", "baseline")
_VERDICT = ("beyond_noise", "verdict", "may_be_tiny")
_SIDES = ("current", "baseline")
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_BEFORE_FORMULA = re.compile(r'(^|;)(?=[ "]*[-=+@＝＋－＠])')


def csv_lines(answer: Answer | Comparison | Devices) -> Iterator[str]:
    """Yield the lines of CSV for an answer, a comparison or device counts, header first."""
    if isinstance(answer, Comparison):
        return _comparison_lines(answer)
    return _devices_lines(answer) if isinstance(answer, Devices) else _answer_lines(answer)


def table_lines(columns: Sequence[str], rows: Iterable[CsvRow]) -> Iterator[str]:
    """Yield a header and then a line of CSV for each row. A missing column is left empty."""
    writer = csv.writer(_Echo(), lineterminator="\n")
    yield writer.writerow(map(_csv_field, columns))
    for row in rows:
        yield writer.writerow([_csv_field(row.get(column)) for column in columns])


def _answer_lines(answer: Answer) -> Iterator[str]:
    """Yield a row for each figure. A grouped answer gives its groups' rows and no total.

    An item that has no estimate gets a row with the reason.
    """
    columns = ["app", "metric", *["group"] * bool(answer.by), "figure", "name", *_BOUNDED]
    columns += [*_ITEM_DETAIL, *_SELECTION, *_STATE, *_MEANING, "reason", "beyond", "cut"]
    if isinstance(answer, Table):
        columns += [f"part.{part.name}" for part in answer.parts]
    columns += [*_FOLLOWING, "certainty"]
    if isinstance(answer, Table):
        columns += [f"versus_{key}" for key in _VERSUS]
    filters = {"filters": filters_text(answer.filters)}
    groups: Sequence[Answer] = answer.groups or [answer]
    rows = (row for each in groups for row in _rows(_head(each) | filters, _figure_rows(each)))
    return table_lines(columns, rows)


def _figure_rows(answer: Answer) -> Iterator[CsvRow]:
    conditionals = answer.conditionals if isinstance(answer, Table) else []
    contrasts = {each.name: each.versus for each in conditionals}
    for figure in answer.figures():
        row = figure._asdict() | {"certainty": figure.certainty}
        if versus := contrasts.get(figure.name):
            row |= {f"versus_{key}": getattr(versus, key) for key in _VERSUS}
        if item := figure.item:
            row |= {key: getattr(item, key) for key in (*_ITEM_DETAIL, "uploads", "cut")}
            row |= {f"part.{name}": value for name, value in (item.values or {}).items()}
            if item.uploads != answer.uploads:
                row["whom"] = whom(answer, item.uploads)
        yield row
    for each in answer.left_out if isinstance(answer, Itemized) else ():
        yield {"name": each.name, "high": each.below, "reason": each.reason, "certainty": "missing"}


def _comparison_lines(comparison: Comparison) -> Iterator[str]:
    columns = ["app", "metric", "name", "difference", "low", "high", "real"]
    columns += [f"{side}_{key}" for side in _SIDES for key in _BOUNDED + _SELECTION]
    columns += [*_STATE, "reason"]
    added = ("filters", "of", "trust", "pending", "beyond", "warnings")
    columns += [f"{side}_{key}" for side in _SIDES for key in added]
    columns += [*_VERDICT, "doubt", *(f"among_new_{key}" for key in _AMONG_NEW), "notes"]
    columns += [f"{side}_{key}" for side in _SIDES for key in _FOLLOWING]
    head = {key: getattr(comparison, key) for key in ("app", "metric", *_STATE, "notes")}
    head["reason"] = comparison.current.reason or comparison.baseline.reason
    for side in _SIDES:
        head |= _prefixed(side, _head(getattr(comparison, side)))
    return table_lines(columns, _rows(head, _change_rows(comparison)))


def _change_rows(comparison: Comparison) -> Iterator[CsvRow]:
    """Yield a row for each change, then one with no difference for each one-sided item."""
    figures = {side: by_name(getattr(comparison, side)) for side in _SIDES}

    def sides(name: str) -> dict[str, object]:
        row: dict[str, object] = {"name": name}
        for side in _SIDES:
            if figure := figures[side].get(name):
                row |= _prefixed(side, figure._asdict())
        return row

    for change in comparison.changes + comparison.quantile_changes + comparison.conditional_changes:
        values = {"current_value": change.current, "baseline_value": change.baseline}
        keys = ("difference", "low", "high", "real", *_VERDICT, "doubt")
        detail = {key: getattr(change, key) for key in keys}
        if change.among_new:
            detail |= {f"among_new_{key}": getattr(change.among_new, key) for key in _AMONG_NEW}
        yield values | sides(change.name) | detail
    for each in comparison.unmatched:
        yield sides(each.name) | {"reason": each.reason}


def _split_lines(devices: Devices) -> Iterator[str]:
    """Yield a row for each part of each group, and no total, so that the rows can be added up."""
    head = {key: getattr(devices, key) for key in ("app", "by", "split", "warnings")}
    head["filters"] = filters_text(devices.filters)
    rows = (
        {"group": group.group, "provisional": group.provisional} | structs.asdict(part)
        for group in devices.groups
        for part in group.split or ()
    )
    columns = ["app", "by", "group", "split", "value", "active", "new", "share", "provisional"]
    columns += ["filters", "warnings"]
    return table_lines(columns, _rows(head, rows) if devices.groups else ())


def _devices_lines(devices: Devices) -> Iterator[str]:
    if devices.split:
        return _split_lines(devices)
    ages = [f"age_{age}" for age in AGES] if devices.by == "month" else []
    head: dict[str, object] = {
        "app": devices.app,
        "by": devices.by,
        "filters": filters_text(devices.filters),
    }
    rows = (
        {key: getattr(each, key) for key in ("group", "active", "new", "provisional")}
        | {f"age_{age}": each.ages.get(age, 0) for age in AGES}
        for each in devices.groups
    )
    columns = ["app", "by", "group", "active", "new", *ages, "provisional", "filters", "warnings"]
    head |= {"warnings": devices.warnings}
    return table_lines(columns, _rows(head, rows) if devices.groups else ())


def _head(answer: Answer) -> dict[str, object]:
    keys = ("app", "metric", "uploads", "reports", "reason", *_STATE, *_MEANING, *_FOLLOWING)
    return {key: getattr(answer, key) for key in keys} | {
        "notes": [answer.what, *answer.notes],
        "group": answer.group or None,
        "from": answer.first_day,
        "to": answer.last_day,
        "filters": filters_text(answer.filters),
    }


def _rows(head: CsvRow, details: Iterable[CsvRow]) -> Iterator[CsvRow]:
    """Yield each of `details` with the columns of `head` added.

    A list of sentences in `head`, such as the warnings, goes in the first row only.
    """
    sentences = {key: " ".join(value) for key, value in head.items() if isinstance(value, list)}
    rest = {key: value for key, value in head.items() if key not in sentences}
    remaining = iter(details)
    yield {**rest, **sentences, **next(remaining, {})}
    for detail in remaining:
        yield {**rest, **detail}


def filters_text(filters: Mapping[str, str]) -> str:
    """Write the filters as one field, such as "plan=1.2 & segment.os=linux"."""
    return " & ".join(f"{name}={value}" for name, value in filters.items())


def _prefixed(side: str, row: CsvRow) -> dict[str, object]:
    return {f"{side}_{key}": value for key, value in row.items()}


def _csv_field(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return _BEFORE_FORMULA.sub(r"\1'", visible(value)) if isinstance(value, str) else value


class _Echo:
    """A stand-in for a file, which makes `csv.writer.writerow` return the line as text."""

    def write(self, line: str) -> str:
        return line
