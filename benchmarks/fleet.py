"""Three months of a command-line tool's users. Half run it once, a few run it daily, and the two
kinds use different features.
"""

import random
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from hubbub.core.seal import hold_values
from hubbub_lab.devices import Record

KINDS = {"once": 0.5, "now and then": 0.44, "daily": 0.06}
# For each kind in turn, the chance that a feature is among a device's habits.
HABITS = {
    "help": (0.55, 0.2, 0.05),
    "download": (0.35, 0.15, 0.04),
    "json": (0.3, 0.45, 0.6),
    "auth": (0.05, 0.2, 0.5),
    "session": (0.01, 0.14, 0.8),
    "proxy": (0.02, 0.05, 0.2),
    "offline": (0.0, 0.01, 0.1),
}
STYLES = ["auto", "plain", "solarized", "monokai"]
_STYLE_WEIGHTS = ([90, 6, 2, 2], [70, 10, 10, 10], [20, 10, 30, 40])
_CRASHES = (0.12, 0.04, 0.01)
_MEDIAN_MS = (700, 400, 150)
_RUNS_ON_A_DAY = (0.0, 0.08, 0.9)
_MEAN_STAY = (0, 60, 500)  # days
_HABIT_IN_A_RUN = 0.6
_ANOTHER_RUN = 0.35  # on the same day
SCHEMA = f"""
app = "fleet"
epsilon = 4
send = "early"
count_devices = true

[metrics.features]
type = "set"
items = {list(HABITS)}
period = "month"

[metrics.style]
type = "choice"
items = {STYLES}
sticky = true
period = "month"

[metrics.crashed]
type = "flag"

[metrics.run_ms]
type = "histogram"
buckets = [100, 200, 400, 800, 1600]
"""


class Run(NamedTuple):
    at: datetime
    values: dict


def last_months():
    """The first days of the last three whole months, and of this one."""
    firsts = [datetime.now(UTC).date().replace(day=1)]
    for _ in range(3):
        firsts.insert(0, (firsts[0] - timedelta(1)).replace(day=1))
    return firsts


def make_fleet(devices, first: date, end: date, shown_at_first=1.0, seed=1):
    """Each device's runs, hours apart. A first run has each habit with chance `shown_at_first`."""
    source = random.Random(seed)
    return [_life(source, first, (end - first).days, shown_at_first) for _ in range(devices)]


def records(plan, life):
    return [Record(run.at.timestamp(), {}, hold_values(plan, run.values)) for run in life]


def _life(source, first, days, shown_at_first):
    [kind] = source.choices(range(len(KINDS)), KINDS.values())
    habits = [name for name, chances in HABITS.items() if source.random() < chances[kind]]
    [style] = source.choices(STYLES, _STYLE_WEIGHTS[kind])
    born = source.randrange(days)
    last = min(born + int(_MEAN_STAY[kind] * source.expovariate(1)), days - 1)
    later = [day for day in range(born + 1, last + 1) if source.random() < _RUNS_ON_A_DAY[kind]]
    runs = []
    for day in (born, *later):
        hours = [source.uniform(0, 12)]
        while kind and hours[-1] < 20 and source.random() < _ANOTHER_RUN:
            hours.append(hours[-1] + source.uniform(1, 3))
        for hour in hours:
            # All that a device does in its only run is its habits.
            chance = _HABIT_IN_A_RUN if runs else shown_at_first if kind else 1
            values = {
                "features": [name for name in habits if source.random() < chance],
                "style": style,
                "crashed": source.random() < _CRASHES[kind],
                "run_ms": _MEDIAN_MS[kind] * source.lognormvariate(0, 0.6),
            }
            midnight = datetime(first.year, first.month, first.day, tzinfo=UTC)
            runs.append(Run(midnight + timedelta(day, hours=hour), values))
    return runs
