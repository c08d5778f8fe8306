"""Whom a figure is of, what it covers, and why it is missing, in a reader's words.

Answers carry these texts as fields, so that every page, command and export says the same. How sure
a figure is has its one source in `Figure.certainty`.
"""

from datetime import date

from hubbub_analysis.figures import Reason
from hubbub_analysis.shapes import Answer
from hubbub_analysis.words import counted

REASONS: dict[Reason, str] = {
    "no_uploads": "No uploads",
    "not_collected": "Not collected",
    "pending": "Not yet revealed",
    "lost": "Lost before the reveal",
    "too_few_reports": "Too few reports",
    "not_listed": "Not collected",
    "too_few_devices": "Too few devices to show",
    "nobody_recorded": "Too few recorded a value",
}


def explain(answer: Answer) -> None:
    """Set the answer's `whom`, `what` and `why_missing` from its other fields."""
    answer.whom, answer.what = whom(answer), _what(answer)
    answer.why_missing = why_missing(answer) if answer.reason else None


def whom(answer: Answer, count: int | None = None) -> str:
    """Say what a share is of, such as "November's 3,336 devices" or "9,410 uploads so far".

    `count` replaces the answer's number of uploads, for an item that only some releases list.
    """
    return _crowd(answer, answer.uploads if count is None else count) + " so far" * answer.so_far


def _crowd(answer: Answer, count: int) -> str:
    if answer.of == "uploads" or not (answer.first_day and answer.last_day):
        return counted(count, "upload")
    devices = counted(count, "device")
    first, last = date.fromisoformat(answer.first_day), date.fromisoformat(answer.last_day)
    if answer.period == "month" and answer.first_day[:7] == answer.last_day[:7]:
        return f"{first:%B}'s {devices}"
    if answer.period == "week" and (last - first).days < 7:
        return f"{devices} in the week of {first.day} {first:%b}"
    return f"{devices} on {first.day} {first:%b}" if first == last else devices


def _what(answer: Answer) -> str:
    period = answer.period
    if answer.covers == "first_run":
        return (
            f"This is a reading at each device's first run of the {period}, and not the {period}'s "
            "use. It has what was recorded since the device's last report, which for a new device "
            "is only its first run."
        )
    if answer.covers == "mixed":
        return (
            f"Some releases tell what a device did in the {period}, and others give a reading at "
            f"its first run of the {period}."
        )
    until = ", so far" * answer.so_far
    return f"This counts what a device did at any time in the {period}{until}."


def why_missing(answer: Answer) -> str:
    """Explain in a sentence why an answer has no estimate, or no mean or quantile."""
    if answer.reason == "no_uploads":
        return "No upload matches."
    if answer.reason == "not_collected":
        return "The uploads that match are from releases that do not collect this metric."
    if answer.reason == "pending":
        waiting = counted(answer.pending, "upload")
        return f"This server and the partner have yet to reveal the sum of {waiting}."
    if answer.reason == "lost":
        return f"{counted(answer.lost, 'upload')} arrived, but can never be revealed."
    if answer.reason == "nobody_recorded":
        return "It can't be told from the noise that any device recorded a value."
    needed = counted(max(answer.min_crowd, 1), "report")
    return f"It has {answer.reports:,} of the {needed} needed for an estimate."
