"""The generated users of the example app: when they come and go, and what they record."""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from hubbub import Plan
from hubbub.core.periods import DAY, HOUR, period_start
from hubbub.core.seal import Upload, hold_values
from hubbub_lab.demo._app import DAYS, NEW, RELEASE_DAYS
from hubbub_lab.devices import Record, SimulatedDevice

_SEED = 32
_MEAN_DAYS_TO_UPGRADE = 3
_GROWTH = 0.5  # of the installs in a day, from the first day to the last
_LAUNCH_DAYS, _LAUNCH_BOOST = 3, 1.8  # a release brings more installs for a while
_WEEKENDS = 0.7  # of a weekday's use
_SECOND_RUN = 0.25
# Kinds of user: their share of installs, chance of a run on a weekday, and mean stay in days.
_KINDS = [(0.5, 0.0, 0.0), (0.3, 0.15, 20.0), (0.13, 0.35, 80.0), (0.07, 0.9, 400.0)]
_SYSTEMS = {"windows": 48, "macos": 34, "linux": 17, "freebsd": 1}
_THEMES = {"light": 33, "dark": 37, "system": 27, "high contrast": 3}
_THEMES_WITH_VIM = {"light": 8, "dark": 78, "system": 12, "high contrast": 2}
_PLUGINS = {"spellcheck": 0.38, "calendar": 0.17, "kanban": 0.06, "word count": 0.04}
_VIM, _VIM_AMONG_DAILY_USERS = 0.09, 0.45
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
_NEW_FEATURES = _OLD_FEATURES | {"search": 0.36, "backlinks": 0.15}
_MEDIAN_STARTUP, _MEDIAN_STARTUP_OF_NEW = 520, 310
_CRASHES, _CRASHES_OF_NEW_ON_LINUX = 0.02, 0.09
_WISHES = {"publish": 12, "todo": 9, "encrypt": 7, "翻訳": 5, "undo all": 4, "résumé": 2}
_TYPOS, _NO_COMMAND = 8, 53  # like the wishes, in percent of days


@dataclass
class _User:
    installed: int  # the day, as are the next two
    leaves: float
    upgrade_lag: float
    use: float  # the chance of a run on a weekday
    system: str
    habits: dict[str, Any]  # what every run records
    device: SimulatedDevice = field(default_factory=SimulatedDevice)


def daily_uploads(plans: list[Plan], devices: int, now: float) -> Iterator[list[Upload]]:
    """Yield the uploads of each of the `DAYS` days before `now`. The same arguments give the same
    uploads. A device whose release is not among `plans` runs the last of them.
    """
    source = random.Random(_SEED)
    plan_of = {plan.release: plan for plan in plans}
    installs = source.choices(range(DAYS), list(map(_installs_on, range(DAYS))), k=devices)
    users = [_user(source, day) for day in installs]
    for day in range(DAYS):
        start = period_start("day", now) - (DAYS - day) * DAY
        busy = 1 if time.gmtime(start).tm_wday < 5 else _WEEKENDS
        uploads: list[Upload] = []
        for user in users:
            stays = user.installed < day <= user.leaves
            if day == user.installed or (stays and source.random() < user.use * busy):
                release = _release_on(max(user.installed, day - user.upgrade_lag))
                plan = plan_of.get(release, plans[-1])
                uploads += user.device.use(plan, _runs(source, user, plan, release, start))
        yield uploads


def _installs_on(day: int) -> float:
    launch = any(0 < at <= day < at + _LAUNCH_DAYS for at in RELEASE_DAYS.values())
    return (1 + _GROWTH * day / DAYS) * (_LAUNCH_BOOST if launch else 1)


def _release_on(day: float) -> str:
    return [release for release, out in RELEASE_DAYS.items() if out <= day][-1]


def _user(source: random.Random, day: int) -> _User:
    [kind] = source.choices(_KINDS, [share for share, _, _ in _KINDS])
    _, use, stay = kind
    vim = source.random() < (_VIM_AMONG_DAILY_USERS if kind is _KINDS[-1] else _VIM)
    habits = {
        "plugins": _some(source, _PLUGINS) + ["vim"] * vim,
        "theme": _pick(source, _THEMES_WITH_VIM if vim else _THEMES),
    }
    leaves, lag = stay * source.expovariate(1), source.expovariate(1 / _MEAN_DAYS_TO_UPGRADE)
    return _User(day, day + leaves, lag, use, _pick(source, _SYSTEMS), habits)


def _runs(
    source: random.Random, user: _User, plan: Plan, release: str, start: int
) -> Iterator[Record]:
    """Yield a user's one or two runs of a day. What the second records waits for the next
    upload.
    """
    first = start + source.uniform(6, 14) * HOUR
    recorded = {first: _day_of_work(source, user, release) | user.habits}
    if user.use and source.random() < _SECOND_RUN:
        recorded[first + source.uniform(1, 8) * HOUR] = {"minutes_open": source.expovariate(1 / 10)}
    for at, values in recorded.items():
        asked = {name: value for name, value in values.items() if name in plan.metrics}
        yield Record(at, dict.fromkeys(plan.segments, user.system), hold_values(plan, asked))


def _day_of_work(source: random.Random, user: _User, release: str) -> dict[str, Any]:
    is_new = release == NEW
    broken = is_new and user.system == "linux"
    median_startup = _MEDIAN_STARTUP_OF_NEW if is_new else _MEDIAN_STARTUP
    return {
        "features": _some(source, _NEW_FEATURES if is_new else _OLD_FEATURES),
        "crashed": source.random() < (_CRASHES_OF_NEW_ON_LINUX if broken else _CRASHES),
        "notes_written": int(source.expovariate(1 / 3.5)),
        "minutes_open": source.expovariate(1 / 43),
        "startup_ms": median_startup * source.lognormvariate(0, 0.7),
        "missing_command": _missing_command(source),
    }


def _missing_command(source: random.Random) -> str | None:
    command = _pick(source, _WISHES | {"typo": _TYPOS, "": _NO_COMMAND})
    if command == "typo":
        return "".join(source.choices("abcdefghijklmnopqrstuvwxyz", k=5))
    return command or None


def _pick(source: random.Random, weights: dict[str, int]) -> str:
    return source.choices(list(weights), list(weights.values()))[0]


def _some(source: random.Random, chances: dict[str, float]) -> list[str]:
    return [name for name, chance in chances.items() if source.random() < chance]
