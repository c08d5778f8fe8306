"""The generated users of the example app: when they come and go, and what they record."""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hubbub import Plan
from hubbub.core.periods import DAY, HOUR, period_start
from hubbub.core.seal import Upload, hold_values
from hubbub_lab.demo._app import DAYS, NEW, RELEASE_DAYS
from hubbub_lab.demo._truth import Truth
from hubbub_lab.devices import Record, SimulatedDevice

_SEED = 32
_MEAN_DAYS_TO_UPGRADE = 3
_GROWTH = 0.5  # of the installs in a day, from the first day to the last
_LAUNCH_DAYS, _LAUNCH_BOOST = 3, 1.8  # a release brings more installs for a while
_WEEKENDS = 0.7  # of a weekday's use
_SECOND_RUN = 0.25
_HABIT_ON_A_LATER_DAY = 0.8  # on its first day, a user tries all of its features
# Kinds of user: their share of installs, chance of a run on a weekday, and mean stay in days.
_KINDS = [(0.5, 0.0, 0.0), (0.3, 0.15, 20.0), (0.13, 0.35, 80.0), (0.07, 0.9, 400.0)]
_SYSTEMS = {"windows": 38, "macos": 29, "linux": 32, "freebsd": 1}
_PYTHONS = {"3.11": 25, "3.12": 40, "3.13": 35}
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
_NEW_FEATURES = _OLD_FEATURES | {"search": 0.45, "backlinks": 0.15}
_MEDIAN_STARTUP, _MEDIAN_STARTUP_OF_NEW = 520, 310
_CRASHES, _CRASHES_OF_NEW_ON_LINUX = 0.02, 0.09
_WISHES = {"publish": 12, "todo": 9, "encrypt": 7, "翻訳": 5, "undo all": 4, "résumé": 2}
_TYPOS, _NO_COMMAND = 8, 53  # like the wishes, in percent of users


@dataclass
class _User:
    installed: int  # the day, as are the next two
    leaves: float
    upgrade_lag: float
    use: float  # the chance of a run on a weekday
    segments: dict[str, str]
    reluctance: dict[str, float]  # it uses each feature whose share in its release is above this
    habits: dict[str, Any]  # what each day's first run records
    theme: str  # which is sticky, and so is recorded once
    device: SimulatedDevice


def daily_uploads(
    plans: list[Plan], devices: int, now: float, truth: Truth | None = None
) -> Iterator[list[Upload]]:
    """Yield the uploads of each of the `DAYS` days before `now`. The same arguments give the same
    uploads. A device whose release is not among `plans` runs the last of them. All that the
    devices record is added to `truth`.
    """
    source = random.Random(_SEED)
    plan_of = {plan.release: plan for plan in plans}
    installs = source.choices(range(DAYS), list(map(_installs_on, range(DAYS))), k=devices)
    users = [_user(source, day) for day in installs]
    for day in range(DAYS):
        start = period_start("day", now) - (DAYS - day) * DAY
        busy = 1 if time.gmtime(start).tm_wday < 5 else _WEEKENDS
        uploads: list[Upload] = []
        for number, user in enumerate(users):
            stays = user.installed < day <= user.leaves
            if day == user.installed or (stays and source.random() < user.use * busy):
                release = _release_on(max(user.installed, day - user.upgrade_lag))
                plan = plan_of.get(release, plans[-1])
                records = _runs(source, user, plan, release, start, day == user.installed)
                uploads += user.device.use(plan, records)
                if truth:
                    truth.add(number, plan, records)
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
        "missing_command": _missing_command(source),
    }
    theme = _pick(source, _THEMES_WITH_VIM if vim else _THEMES)
    leaves, lag = stay * source.expovariate(1), source.expovariate(1 / _MEAN_DAYS_TO_UPGRADE)
    segments = {"os": _pick(source, _SYSTEMS), "python": _pick(source, _PYTHONS)}
    reluctance = {feature: source.random() for feature in _NEW_FEATURES}
    # A source of its own, so that what users do is the same under any plan.
    device = SimulatedDevice(random.Random(source.getrandbits(64)))
    return _User(day, day + leaves, lag, use, segments, reluctance, habits, theme, device)


def _runs(
    source: random.Random, user: _User, plan: Plan, release: str, start: int, is_first_day: bool
) -> list[Record]:
    """Return a user's one or two runs of a day. If there are two, they share the day's features."""
    shares = _NEW_FEATURES if release == NEW else _OLD_FEATURES
    habitual = (name for name, share in shares.items() if user.reluctance[name] < share)
    features = _some(source, dict.fromkeys(habitual, 1 if is_first_day else _HABIT_ON_A_LATER_DAY))
    first = start + source.uniform(6, 14) * HOUR
    recorded = {first: _day_of_work(source, user, release) | user.habits | {"features": features}}
    if is_first_day:
        recorded[first]["theme"] = user.theme
    if user.use and source.random() < _SECOND_RUN:
        later = _some(source, dict.fromkeys(features, 0.5))
        recorded[first]["features"] = [name for name in features if name not in later]
        second = first + source.uniform(1, 8) * HOUR
        recorded[second] = {"features": later, "minutes_open": source.expovariate(1 / 10)}
    return [Record(at, user.segments, _held(plan, values)) for at, values in recorded.items()]


def _held(plan: Plan, values: dict[str, Any]) -> dict[str, Any]:
    """Return the values that `plan` asks for. No crash or an empty list is not worth a record."""
    asked = (name for name in values if name in plan.metrics)
    done = (name for name in asked if values[name] is not False and values[name] != [])
    return hold_values(plan, {name: values[name] for name in done})


def _day_of_work(source: random.Random, user: _User, release: str) -> dict[str, Any]:
    is_new = release == NEW
    broken = is_new and user.segments["os"] == "linux"
    median_startup = _MEDIAN_STARTUP_OF_NEW if is_new else _MEDIAN_STARTUP
    return {
        "crashed": source.random() < (_CRASHES_OF_NEW_ON_LINUX if broken else _CRASHES),
        "notes_written": int(source.expovariate(1 / 3.5)),
        "minutes_open": source.expovariate(1 / 43),
        "startup_ms": median_startup * source.lognormvariate(0, 0.7),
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
