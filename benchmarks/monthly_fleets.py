"""Two fleets that come and go, each with a steady number of monthly devices and a set of 30 items.

In the CLI fleet each run is one command. A newcomer's first is often `help`, most devices leave
after one sitting, and a few stay for months. Newcomers install the newest release, and heavy users
upgrade sooner than the others. The other fleet repeats the real people in contributors.csv.
"""

import csv
import random
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate, count, groupby
from typing import NamedTuple

from benchmarks.data import REAL_DATA
from hubbub.core.following import CLOSING_TIME
from hubbub.core.periods import DAY, period_start
from hubbub_lab.devices import Record

EVERYDAY_COMMANDS = (
    *("list", "add", "init", "done", "status", "config", "edit", "search", "remove", "sync"),
    *("show", "login", "tag", "log", "undo", "import", "move", "stats", "archive", "share"),
    *("diff", "watch", "alias", "doctor", "backup", "plugin", "repeat", "serve"),
)
COMMANDS = ("help", "export", *EVERYDAY_COMMANDS)
LOCAL, SECURE_BUDGET = "epsilon = 4\nyearly_epsilon = 16", "yearly_epsilon = 4"
USUAL_PAUSE = 60  # the median seconds from the end of one command to the end of the next
_POPULARITY = list(accumulate(1 / rank for rank in range(1, len(EVERYDAY_COMMANDS) + 1)))
_STARTS_WITH_HELP = 0.6
_RUNS_IN_FIRST_SITTING, _RUNS_IN_LATER_SITTING = 4, 2.5  # on average, beside help and export
_PAUSE_SPREAD = 1.2  # the standard deviation of a pause's logarithm
_SYSTEMS = {"linux": 45, "macos": 35, "windows": 20}
_PYTHONS = {"3.9": 5, "3.10": 12, "3.11": 23, "3.12": 32, "3.13": 22, "3.14": 6}


class Kind(NamedTuple):
    """One kind of user of the CLI."""

    share_of_installs: float
    sittings_a_day: float
    mean_days_stayed: float
    mean_days_to_upgrade: float
    repertoire: int  # how many commands it draws by popularity; its runs choose among those


KINDS = (Kind(0.75, 0, 0, 0, 4), Kind(0.2, 0.1, 60, 30, 6), Kind(0.05, 0.6, 240, 4, 12))


class Release(NamedTuple):
    """A release that comes out at the Unix time `out`."""

    label: str
    out: float = float("-inf")
    export: float = 0.2  # the share of its devices that run `export`, once in each sitting
    crashes: float = 0.04  # the probability that a sitting has a crash


class Run(NamedTuple):
    """One run of the app, which ends at the Unix time `at`."""

    at: float
    release: str
    commands: frozenset
    crashed: bool = False


class Device(NamedTuple):
    """A device's segment values and its runs, from the fleet's first month until a week after its
    last. A device that is older also has its very first run, so that it counts as returning.
    """

    segments: dict
    runs: list


ONE_RELEASE = (Release("1.0"),)


def month_starts(year, month, months):
    """Return the starts of that many months from this one on, and then the end of the last."""
    numbers = (divmod(12 * year + month - 1 + at, 12) for at in range(months + 1))
    return [int(datetime(each, at + 1, 1, tzinfo=UTC).timestamp()) for each, at in numbers]


def cli_fleet(monthly, starts, releases=ONE_RELEASE, seed=1, pause=USUAL_PAUSE):
    """Return the devices of the CLI fleet. On average `monthly` of them run in each of the months
    that `month_starts` gave. `releases` are in the order in which they come out.
    """
    source, end = random.Random(seed), starts[-1] + CLOSING_TIME

    def life():
        born = source.uniform(starts[0] - 730 * DAY, end)
        return _cli_life(source, born, starts[0], end, releases, pause)

    return _fleet(source, monthly, starts, life)


def contributor_fleet(monthly, starts, seed=1):
    """Return devices that each repeat a real contributor's first year, from a random day on."""
    source, end, lives = random.Random(seed), starts[-1] + CLOSING_TIME, _contributors()

    def life():
        midnight = source.randrange(starts[0] - 366 * DAY, end, DAY)
        return [
            Run(midnight + second, ONE_RELEASE[0].label, areas)
            for at, (second, areas) in enumerate(source.choice(lives))
            if at == 0 or starts[0] <= midnight + second < end
        ]

    return _fleet(source, monthly, starts, life)


def contributor_areas():
    """Return the 30 items that the contributors' fleet records under "commands"."""
    return sorted({area for life in _contributors() for _, areas in life for area in areas})


def schema_for(items, cap=8, privacy=LOCAL, tables=""):
    """Return a schema with the settings of `hubbub init` and one monthly set, "commands"."""
    return (
        f'app = "fleet"\n{privacy}\nsend = "early"\ncount_devices = true\n{tables}\n'
        f'[metrics.commands]\ntype = "set"\nperiod = "month"\nitems = {list(items)}\n'
        f"max_items = {cap}\n"
    )


def uploads_of(device, simulated, plans):
    """Yield the uploads of `simulated`, a new `SimulatedDevice`, as it makes the runs of `device`.
    `plans` has a plan for each release's label.
    """
    for label, runs in groupby(device.runs, lambda run: run.release):
        plan = plans[label]
        records = (Record(run.at, device.segments, held_in(run, plan), True) for run in runs)
        yield from simulated.use(plan, records)


def held_in(run, plan):
    """Return what a run records of the metrics "commands" and "crashed", if `plan` has them."""
    values = {"commands": run.commands, "crashed": run.crashed}
    return {name: value for name, value in values.items() if value and name in plan.metrics}


def _fleet(source, monthly, starts, life):
    devices, device_months = [], 0
    while device_months < monthly * (len(starts) - 1):
        runs = life()
        months = {period_start("month", run.at) for run in runs if starts[0] <= run.at < starts[-1]}
        if months:
            device_months += len(months)
            segments = {"os": _pick(source, _SYSTEMS), "python": _pick(source, _PYTHONS)}
            devices.append(Device(segments, runs))
    return devices


def _cli_life(source, born, first, end, releases, pause):
    [kind] = source.choices(KINDS, [each.share_of_installs for each in KINDS])
    leaves = min(born + kind.mean_days_stayed * DAY * source.expovariate(1), end)
    if leaves < first:
        return []
    repertoire = source.choices(EVERYDAY_COMMANDS, cum_weights=_POPULARITY, k=kind.repertoire)
    lag, reluctance = kind.mean_days_to_upgrade * DAY * source.expovariate(1), source.random()
    runs, at = [], born
    while at <= leaves:
        release = [each for each in releases if each.out <= max(born, at - lag)][-1]
        mean_runs = _RUNS_IN_LATER_SITTING if runs else _RUNS_IN_FIRST_SITTING
        length = next(number for number in count(1) if source.random() < 1 / mean_runs)
        commands = source.choices(repertoire, k=length)
        if reluctance < release.export:
            commands.insert(source.randint(0, length), "export")
        if not runs and source.random() < _STARTS_WITH_HELP:
            commands.insert(0, "help")
        crashes_at = source.randrange(len(commands)) if source.random() < release.crashes else None
        for number, command in enumerate(commands):
            if not runs or first <= at < end:
                runs.append(Run(at, release.label, _only(command), number == crashes_at))
            at += pause * source.lognormvariate(0, _PAUSE_SPREAD)
        if not kind.sittings_a_day:
            break
        at = max(at, first) + DAY * source.expovariate(kind.sittings_a_day)
    return runs


@cache
def _only(command):
    return frozenset([command])


@cache
def _contributors():
    lives = defaultdict(list)
    with open(REAL_DATA / "contributors.csv", newline="") as file:
        for row in csv.DictReader(file):
            lives[row["device"]].append((int(row["second"]), frozenset(row["areas"].split())))
    return [sorted(life, key=lambda run: run[0]) for life in lives.values()]


def _pick(source, weights):
    return source.choices(list(weights), list(weights.values()))[0]
