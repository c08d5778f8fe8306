"""Answers as lines for a terminal."""

from collections.abc import Iterator

from hubbub.core.marks import AGES
from hubbub.core.terminal import printable
from hubbub_analysis.changes import Comparison
from hubbub_analysis.devices import Devices
from hubbub_analysis.explaining import REASONS
from hubbub_analysis.shapes import Answer, Itemized, Ranking, Table
from hubbub_analysis.words import counted
from hubbub_cli._columns import columns
from hubbub_dashboards import digits, readings, wording

_PROVISIONAL = "Provisional: uploads for recent periods are still arriving."


def lines(answer: Answer | Comparison | Devices) -> list[str]:
    """Return the lines that show an answer, a comparison or a count of devices."""
    if isinstance(answer, Comparison):
        return _comparison_lines(answer)
    if isinstance(answer, Devices):
        return _devices_lines(answer)
    found = _selection_lines(f"{answer.app} {answer.metric}", answer)
    for group in answer.groups or ():
        found += ["", *_selection_lines(group.group or "(releases without this segment)", group)]
    return found + _notes(answer.warnings, answer)


def _heading(title: str, answer: Answer) -> str:
    title = ", ".join([title, *wording.filter_names(answer.filters)])
    crowd = f"{counted(answer.reports, 'report')} in {counted(answer.uploads, 'upload')}"
    dates = f", {answer.first_day} to {answer.last_day}" if answer.uploads else ""
    return f"{printable(title)}: {crowd}{dates}"


def _interval_title(confidence: float) -> str:
    return f"{100 * confidence:g}% interval"


def _selection_lines(title: str, answer: Answer) -> list[str]:
    found = [_heading(title, answer)]
    if answer.suppressed:
        return [*found, f"  No estimate is shown. {answer.why_missing}"]
    header = ["", "Estimate", _interval_title(answer.confidence), ""]
    return found + columns([header, *_rows(answer)])


def _rows(answer: Answer) -> Iterator[list[str]]:
    """Each figure under its name in the API, which is what `--item` takes."""
    ranked = isinstance(answer, Ranking) and len(answer.items) > 1
    for figure in answer.figures():
        if figure.figure != "conditional":
            aside = figure.is_share and not figure.item
            name = f"({figure.name.replace('_', ' ')})" if aside else figure.name
            remark = ""
            if figure.item and figure.item.cut:
                remark = f"all that start {figure.item.counted_as or figure.name!r}"
            elif ranked and figure.item and (rank := readings.rank(figure.item, " to ")):
                remark = f"rank {rank}"
            yield _row(name, readings.reading(answer, figure), remark)
    for absent in answer.left_out if isinstance(answer, Itemized) else ():
        yield _row(absent.name, readings.reading_of(answer, absent.name))
    if isinstance(answer, Table):
        for each, read in readings.conditionals(answer):
            outcome = readings.condition(answer, {each.part: each.value})
            yield _row(f"{outcome}, of those with {read.label}", read)


def _row(name: str, read: readings.Reading, remark: str = "") -> list[str]:
    name = printable(name if name == name.strip() else repr(name))
    if not read.figure:
        return [name, "", "", read.why.lower()]
    remark = printable(remark) if read.is_seen else "can't be told from 0"
    return [name, read.shown.value, read.shown.interval, remark]


def _comparison_lines(comparison: Comparison) -> list[str]:
    sides = {"Current": comparison.current, "Baseline": comparison.baseline}
    found = [_heading(title, side) for title, side in sides.items()]
    found += [
        f"{title} can't be compared. {side.why_missing}"
        for title, side in sides.items()
        if side.reason
    ]
    rows = []
    for change in comparison.quantile_changes + comparison.changes:
        shown, verdict = digits.change(change), "real" if change.real else "may be noise"
        if change.real and (pace := readings.pace(comparison.metric, change)):
            verdict += f", {pace}"
        value = shown.value + " points" * change.is_share
        rows.append([printable(change.name), value, shown.interval, verdict])
    for each in comparison.unmatched:
        other = "baseline" if each.side == "current" else "current"
        why = f"{REASONS[each.reason].lower()} in {other}"
        rows.append([printable(each.name), "", "", why])
    if rows:
        found += columns([["", "Change", _interval_title(comparison.confidence), ""], *rows])
    warnings = comparison.warnings + comparison.current.warnings + comparison.baseline.warnings
    return found + _notes(warnings, *sides.values())


def _notes(warnings: list[str], *answers: Answer) -> list[str]:
    notes = [f"Warning: {printable(warning)}" for warning in warnings]
    for answer in answers:
        if len(answers) == 1 and not answer.suppressed:
            notes.append(f"The figures are of {answer.whom}.")
        notes += map(printable, answer.notes)
        if answer.trust == "secure":
            notes.append(f"Secure mode: {counted(answer.pending, 'upload')} not yet revealed.")
        if answer.provisional:
            notes.append(_PROVISIONAL)
    return ["", *dict.fromkeys(notes)] if notes else []


def _devices_lines(devices: Devices) -> list[str]:
    title = printable(", ".join([devices.app, *wording.filter_names(devices.filters)]))
    if not devices.groups:
        return [f"{title}: no devices were counted."]
    ages = [age for age in AGES[1:] if any(each.ages.get(age) for each in devices.groups)]
    rows = [[devices.by.title(), "Active", "New", "Returning", *(f"Age {age}" for age in ages)]]
    for each in devices.groups:
        counts = each.active, each.new, each.active - each.new, *(each.ages.get(a, 0) for a in ages)
        rows.append([each.group, *(f"{count:,}" for count in counts)])
    note = ["", "An age is the calendar months since a device's first upload."] if ages else []
    return [f"{title}: exact counts of devices", *columns(rows), *note, *_notes(devices.warnings)]
