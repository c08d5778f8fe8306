"""Badges for a README. A badge keeps its file's name, with or without a figure."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from datetime import date

from hubbub_dashboards._pages.render import TEMPLATES
from hubbub_dashboards._visible import visible
from hubbub_dashboards.snapshot._choices import Choices
from hubbub_dashboards.snapshot._content import Badge, Results, Snapshot
from hubbub_dashboards.snapshot._summaries import DEVICES, METRIC

OFTEN = {"day": "daily", "week": "weekly", "month": "monthly"}
FILE = re.compile(r"[a-z0-9_.~-]+\.svg")
_NOTHING = "no data"
_PLAIN = re.compile(r"[a-z0-9_.-]{1,64}")
_LONGEST = 40  # characters in a label
_PADDING = 6


def badges_of(snapshot: Snapshot, choices: Choices) -> Iterator[Badge]:
    """Yield a badge for each count of devices, each metric, and each item in `choices.badges`."""

    def dated(series: str, day: str) -> str:
        """Return " in Nov 2026" for a series that has stopped, lest it pass for today's figure."""
        return f" in {date.fromisoformat(day):%b %Y}" * (series in snapshot.lapsed)

    for by, summaries in snapshot.devices.items():
        message = _NOTHING
        if summaries:
            message = _about(summaries[-1].count or 0) + dated(DEVICES + by, summaries[-1].last_day)
        yield Badge(f"{OFTEN[by]}-devices.svg", f"{OFTEN[by]} devices", message)
    for results in snapshot.metrics:
        when = dated(METRIC + results.name, results.latest.last_day) if results.latest else ""
        if results.shape != "vector":
            yield _figure_badge(results, None, when)
        for name, item in dict.fromkeys(choices.badges):
            if name == results.name:
                yield _figure_badge(results, item, when)


def drawn(badge: Badge) -> str:
    """Draw a badge as SVG."""
    left, right = (_width(text) + 2 * _PADDING for text in (badge.label, badge.message))
    return TEMPLATES.get_template("snapshot/badge.svg").render(
        badge=badge, left=left, right=right, padding=_PADDING, is_empty=badge.message == _NOTHING
    )


def _figure_badge(results: Results, item: str | None, when: str) -> Badge:
    """Make the badge for `item`, or for the metric's largest figure if `item` is None."""
    readings = results.readings(results.latest)
    seen = [each for each in readings.values() if each.is_seen or len(readings) == 1]
    largest = max(seen, key=lambda each: (each.figure and each.figure.value) or 0, default=None)
    reading = largest if item is None else readings.get(item)
    about = reading.label if reading else item or results.name
    label = about if about == results.name else f"{results.name}: {about}"
    label = label if len(label) <= _LONGEST else label[: _LONGEST - 1] + "…"
    file = "~".join(map(_slug, [results.name] if item is None else [results.name, item]))
    message = _NOTHING
    if reading:
        whom = f"of {results.of}" if results.is_shares else "on average"
        message = f"{reading} {whom}{' at a first run' * (results.covers == 'first_run')}{when}"
    return Badge(f"metric-{file}.svg", label, message)


def _slug(name: str) -> str:
    """Make a name safe for a file. Different names stay different, even if a disk ignores case."""
    if _PLAIN.fullmatch(name):
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    return "-".join([*re.findall(r"[a-z0-9]+", name.lower()[:40]), digest])


def _about(count: int) -> str:
    """Round a count to two digits, as "340", "3.3k" or "12M"."""
    rounded = float(f"{count:.2g}")
    size, unit = next(it for it in ((1e6, "M"), (1e3, "k"), (0, "")) if rounded >= it[0])
    return f"{rounded / (size or 1):g}{unit}"


def _width(text: str) -> int:
    """Estimate the text's width in pixels. The SVG stretches the text to fit, so rough will do."""

    def of(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%@":
            return 11
        return 4 if character in " .,:;'()!|fijlrtI" else 7

    return round(sum(map(of, visible(text))))
