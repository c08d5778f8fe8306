"""Answers as lines for a terminal."""

from collections.abc import Iterator

from hubbub.core.marks import AGES
from hubbub.core.terminal import printable
from hubbub_analysis.changes import Change, Comparison
from hubbub_analysis.devices import Devices
from hubbub_analysis.explaining import REASONS
from hubbub_analysis.figures import Contrast, Verdict
from hubbub_analysis.query import SEGMENT
from hubbub_analysis.shapes import Answer, Itemized, Ranking, Table
from hubbub_analysis.words import counted
from hubbub_cli._columns import columns
from hubbub_dashboards import digits, readings, wording

_PROVISIONAL = "Provisional: uploads for recent periods are still arriving."
_VERDICTS: dict[Verdict, str] = {
    "real": "real",
    "differs": "differs, but that may be who ran the app",
    "noise": "may be noise",
}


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
    check_ins = f", {counted(answer.check_ins, 'check-in')}" * answer.followed
    return f"{printable(title)}: {crowd}{check_ins}{dates}{' (so far)' * answer.so_far}"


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
            remark = _contrast(answer, each.versus) if each.versus else ""
            yield _row(f"{outcome}, of those with {read.label}", read, remark)


def _contrast(table: Table, versus: Contrast) -> str:
    shown = digits.difference(versus.difference, versus.low, versus.high, True, versus.real)
    other = readings.condition(table, versus.given)
    return f"{shown.value} points ({shown.interval}) against {other}: {_VERDICTS[versus.verdict]}"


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
    numbers = {doubt: number for number, doubt in enumerate(comparison.doubts, 1)}
    rows = [
        row
        for change in comparison.all_changes
        for row in _change_rows(comparison, change, numbers.get(change.doubt or "noise"))
    ]
    for each in comparison.unmatched:
        other = "baseline" if each.side == "current" else "current"
        why = f"{REASONS[each.reason].lower()} in {other}"
        rows.append([printable(each.name), "", "", why])
    if rows:
        found += columns([["", "Change", _interval_title(comparison.confidence), ""], *rows])
    doubts = [f"[{numbers[doubt]}] {sentence}" for doubt, sentence in comparison.doubts.items()]
    if explanations := comparison.notes + doubts:
        found += ["", *explanations]
    warnings = comparison.warnings + comparison.current.warnings + comparison.baseline.warnings
    return found + _notes(warnings, *sides.values())


def _change_rows(comparison: Comparison, change: Change, footnote: int | None) -> list[list[str]]:
    """Return a change's row. One that is real among newcomers has a second, for all devices."""

    def row(name: str, each: Change, remark: str) -> list[str]:
        shown = digits.change(each)
        return [printable(name), shown.value + " points" * each.is_share, shown.interval, remark]

    verdict, evidence = _VERDICTS[change.verdict], change.evidence
    if not change.real:
        return [row(change.name, change, f"{verdict} [{footnote}]")]
    if pace := readings.pace(comparison.metric, evidence):
        verdict += f", {pace}"
    if not change.among_new:
        return [row(change.name, change, verdict)]
    return [
        row(change.name, evidence, f"among new devices: {verdict}"),
        row("", change, "all devices"),
    ]


def _notes(warnings: list[str], *answers: Answer) -> list[str]:
    notes = [f"Warning: {printable(warning)}" for warning in warnings]
    for answer in answers:
        if len(answers) == 1 and not answer.suppressed:
            notes.append(f"The figures are of {answer.whom}.")
        if not answer.suppressed:
            notes.append(answer.what)
        notes += map(printable, answer.notes)
        if answer.trust == "secure":
            notes.append(f"Secure mode: {counted(answer.pending, 'upload')} not yet revealed.")
        if answer.provisional:
            notes.append(_PROVISIONAL)
    return ["", *dict.fromkeys(notes)] if notes else []


def _split_lines(devices: Devices) -> list[str]:
    name = str(devices.split).removeprefix(SEGMENT) if devices.split != "plan" else "Release"
    rows = [[devices.by.title(), name, "Active", "Share", "New"]]
    for group in devices.groups:
        for part in group.split or ():
            value = "(not sent)" if part.value is None else printable(part.value)
            share = wording.percent_of(part.active, group.active)
            rows.append([group.group, value, f"{part.active:,}", share, f"{part.new:,}"])
    note = f"A device counts under what it had at its first upload of the {devices.by}."
    return [*columns(rows, left=2), "", note, *_notes(devices.warnings)]


def _devices_lines(devices: Devices) -> list[str]:
    title = printable(", ".join([devices.app, *wording.filter_names(devices.filters)]))
    if not devices.groups:
        return [f"{title}: no devices were counted."]
    if devices.split:
        return [f"{title}: exact counts of devices", *_split_lines(devices)]
    ages = [age for age in AGES[1:] if any(each.ages.get(age) for each in devices.groups)]
    rows = [[devices.by.title(), "Active", "New", "Returning", *(f"Age {age}" for age in ages)]]
    for each in devices.groups:
        counts = each.active, each.new, each.active - each.new, *(each.ages.get(a, 0) for a in ages)
        rows.append([each.group, *(f"{count:,}" for count in counts)])
    note = ["", "An age is the calendar months since a device's first upload."] if ages else []
    return [f"{title}: exact counts of devices", *columns(rows), *note, *_notes(devices.warnings)]
