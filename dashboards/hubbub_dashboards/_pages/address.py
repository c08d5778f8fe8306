"""The parameters in a page's address, with notices about those that are wrong."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import NamedTuple

from hubbub_analysis.query import BASELINE, FILTERS, SEGMENT

_ADDED_BY_OTHER_SITES = re.compile(r"utm_.*|.*clid|ref|mc_[ce]id|_ga|_gl|igshid|si")


class Address(NamedTuple):
    """The query string of a page, sorted by what each parameter is for."""

    filters: dict[str, str]  # what selects uploads; it follows the reader from page to page
    baseline: dict[str, str] | None  # the filters of the other side, in a comparison
    options: dict[str, str]  # what this page alone understands
    notices: list[str]  # sentences about parameters that were ignored or corrected


def read_address(parameters: Iterable[tuple[str, str]], options: tuple[str, ...]) -> Address:
    """Sort a page's query parameters into filters, a baseline and the page's own `options`.

    If `options` has `BASELINE`, parameters with that prefix give a comparison's other side. An
    unknown parameter gets a notice. Otherwise a mistyped filter would make the figures of all
    devices look like those of one segment.
    """
    given: dict[str, str] = {}
    notices = []
    for name, value in parameters:
        unprefixed = name.removeprefix(BASELINE) if BASELINE in options else name
        if not _is_filter(unprefixed) and (name not in options or name == BASELINE):
            if not _ADDED_BY_OTHER_SITES.fullmatch(name):
                notices.append(f"“{name:.80}” in the address is not a filter, so it was ignored.")
        elif given.setdefault(name, value) != value:
            notices.append(f"The address gives “{name:.80}” twice. The first one counts.")
    filters = {name: value for name, value in given.items() if _is_filter(name)}
    changes = {
        name.removeprefix(BASELINE): value
        for name, value in given.items()
        if name.startswith(BASELINE)
    }
    filters = _tidied(filters, notices)
    changes.pop("confidence", None)  # both sides of a comparison use the same confidence
    baseline = _tidied(filters | changes, notices) if changes else None
    chosen = {name: value for name, value in given.items() if name in options and value}
    return Address(filters, baseline, chosen, list(dict.fromkeys(notices))[:3])


def against(filters: Mapping[str, str], baseline: Mapping[str, str]) -> dict[str, str]:
    """Build the query parameters that compare `filters` with `baseline`.

    A baseline parameter is empty where the baseline lacks that filter.
    """
    differing = [
        name for name in {**filters, **baseline} if filters.get(name) != baseline.get(name)
    ]
    changes = {BASELINE + name: baseline.get(name, "") for name in differing}
    # Keep at least one baseline parameter, or the page would think that no baseline was chosen.
    return {**filters, **(changes or {BASELINE + "plan": baseline.get("plan", "")})}


def _is_filter(name: str) -> bool:
    return name in (*FILTERS, "confidence") or name.startswith(SEGMENT)


def _tidied(filters: dict[str, str], notices: list[str]) -> dict[str, str]:
    """Drop empty filters, and swap the dates, with a notice, if they are in the wrong order."""
    tidy = {name: value for name, value in filters.items() if value}
    days = {name: day for name in ("from", "to") if (day := _day(tidy.get(name, "")))}
    if len(days) == 2 and days["from"] > days["to"]:
        notices.append("“From” was after “To”, so the two dates have been swapped.")
        days = {"from": days["to"], "to": days["from"]}
    return tidy | days


def _day(text: str) -> str | None:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        return None
