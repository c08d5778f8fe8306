"""The generated users of the example app, and what they record each day."""

import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hubbub import Plan
from hubbub.core.periods import DAY, period_start
from hubbub_analysis.planner import make_plan
from hubbub_lab.schemas import load_schema

APP = "notes"
OLD, NEW = RELEASES = ("3.1", "3.2")
DAYS = 30
DEVICES = 6000
_SEED = 32
_RELEASE_DAY = 12
_MEAN_DAYS_TO_UPGRADE = 3
_ACTIVE_ON_WEEKDAYS, _ACTIVE_AT_WEEKENDS = 0.72, 0.5
_SYSTEMS = {"windows": 48, "macos": 34, "linux": 17, "freebsd": 1}
_THEMES = {"light": 30, "dark": 42, "system": 25, "high contrast": 3}
_OLD_FEATURES = {
    "sync": 0.58,
    "tags": 0.41,
    "search": 0.22,
    "checklists": 0.19,
    "share": 0.13,
    "reminders": 0.1,
    "export": 0.07,
    "tables": 0.05,
    "templates": 0.035,
    "history": 0.02,
    "print": 0.008,
}
_FEATURES = {OLD: _OLD_FEATURES, NEW: _OLD_FEATURES | {"search": 0.36, "backlinks": 0.15}}
_MEDIAN_STARTUP = {OLD: 520, NEW: 310}
_CRASHES, _CRASHES_OF_NEW_ON_LINUX = 0.02, 0.09
_WISHES = {"publish": 12, "todo": 9, "encrypt": 7, "翻訳": 5, "undo all": 4, "résumé": 2}
_TYPOS, _NO_COMMAND = 8, 53  # like the wishes, in percent of uploads


class Visit(NamedTuple):
    """One device's day: the arguments of `seal`."""

    plan: Plan
    values: dict[str, Any]
    segments: dict[str, str]
    at: int


class _Device(NamedTuple):
    system: str
    theme: str
    upgrade_day: float


def release_plans() -> list[Plan]:
    """A plan for each release, oldest first."""
    # A wheel carries the schemas beside this file; a checkout has them among its examples.
    folder = Path(__file__).with_name(APP)
    if not folder.is_dir():
        folder = Path(__file__).parents[3] / "examples" / APP
    return [make_plan(load_schema(folder / f"{release}.toml"), release) for release in RELEASES]


def daily_visits(plans: list[Plan], devices: int, now: float) -> Iterator[list[Visit]]:
    """The visits of each of the `DAYS` days before `now`. They depend on the arguments alone."""
    source = random.Random(_SEED)
    plan_of = dict(zip(RELEASES, plans, strict=True))
    installed = [
        _Device(
            _pick(source, _SYSTEMS),
            _pick(source, _THEMES),
            _RELEASE_DAY + source.expovariate(1 / _MEAN_DAYS_TO_UPGRADE),
        )
        for _ in range(devices)
    ]
    for day in range(DAYS):
        start = period_start("day", now) - (DAYS - day) * DAY
        active = _ACTIVE_ON_WEEKDAYS if time.gmtime(start).tm_wday < 5 else _ACTIVE_AT_WEEKENDS
        visits = []
        for device in installed:
            if source.random() < active:
                release = NEW if day >= device.upgrade_day else OLD
                values = _recorded(source, device, release)
                visits.append(Visit(plan_of[release], values, {"os": device.system}, start))
        yield visits


def _pick(source: random.Random, weights: dict[str, int]) -> str:
    return source.choices(list(weights), list(weights.values()))[0]


def _recorded(source: random.Random, device: _Device, release: str) -> dict[str, Any]:
    broken = release == NEW and device.system == "linux"
    return {
        "features": [name for name, use in _FEATURES[release].items() if source.random() < use],
        "theme": device.theme,
        "crashed": source.random() < (_CRASHES_OF_NEW_ON_LINUX if broken else _CRASHES),
        "notes_written": int(source.expovariate(1 / 3.5)),
        "minutes_open": source.expovariate(1 / 45),
        "startup_ms": _MEDIAN_STARTUP[release] * source.lognormvariate(0, 0.7),
        "missing_command": _missing_command(source),
    }


def _missing_command(source: random.Random) -> str | None:
    command = _pick(source, _WISHES | {"typo": _TYPOS, "": _NO_COMMAND})
    if command == "typo":
        return "".join(source.choices("abcdefghijklmnopqrstuvwxyz", k=5))
    return command or None
