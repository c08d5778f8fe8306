"""Small apps, each of which a dashboard could be wrong about in its own way."""

import random

from hubbub.core.periods import DAY, period_start
from hubbub.core.seal import hold_values
from hubbub_analysis.query import iso_day
from hubbub_lab.devices import Record, SimulatedDevice
from tests.support.clocks import NOW
from tests.support.plans import PEOPLE, plan_of

TODAY = period_start("day", NOW)
MONDAY = period_start("week", TODAY)
LONG = "settings.editor.appearance.line_numbers.show_relative_"


def days_ago(days, since=TODAY):
    return iso_day(since - days * DAY)


def small():
    """250 devices a day, whose use of sync goes from 20% to 70% in 60 days."""
    plan = plan_of(
        'app = "small"\nepsilon = 2\n[metrics.features]\ntype = "set"\n'
        'items = ["sync", "print", "tags"]\n[metrics.crashed]\ntype = "flag"\n'
        '[metrics.theme]\ntype = "choice"\nitems = ["light", "dark"]'
    )
    source = random.Random(2)
    for day in range(60):
        for _ in range(250):
            used = ["sync"] * (source.random() < 0.2 + 0.5 * day / 59)
            yield plan, {"features": used, "theme": "dark"}, {}, TODAY - (60 - day) * DAY


def shipped_plan(label):
    """2.0 adds the item "zoom" and the metric "exported", and drops the item "fax"."""
    is_new = label.startswith("2")
    items = [*"abcde", "zoom" if is_new else "fax"]
    return plan_of(
        'app = "shipped"\nepsilon = 20\n[segments]\nos = ["linux", "macos"]\n'
        f'[metrics.features]\ntype = "set"\nitems = {items}\nmax_items = 6\n'
        '[metrics.startup_ms]\ntype = "histogram"\nbuckets = [200, 400, 600, 1000, 2500]\n'
        + '[metrics.exported]\ntype = "flag"'
        * is_new,
        label,
    )


def shipped():
    """The hotfix 1.9.1 is published after 2.0, and only its maker has tried 2.1."""
    source = random.Random(3)
    releases = {"1.9": range(5, 21), "1.10": range(1, 13), "2.0": range(1, 6), "1.9.1": [1, 2]}
    for label, days in releases.items():
        plan, is_new = shipped_plan(label), label == "2.0"
        for day in days:
            for at in range(300):
                used = [each for each in "abcde" if source.random() < (0.6 if is_new else 0.2)]
                values = {
                    "features": used + ["zoom" if is_new else "fax"] * (at % 3 == 0),
                    "startup_ms": (330 if is_new else 550) * source.lognormvariate(0, 0.4),
                }
                yield plan, values, {"os": ["linux", "macos"][at % 2]}, TODAY - day * DAY
    yield shipped_plan("2.1"), {}, {"os": "linux"}, TODAY - DAY


def words():
    plan = plan_of('app = "words"\nepsilon = 12\n[metrics.wish]\ntype = "text"\nmax_length = 12')
    for at in range(6000):
        yield (
            plan,
            {"wish": ["export notes to pdf", "publish", None, None][at % 4]},
            {},
            TODAY - DAY,
        )
    for _ in range(240):
        yield plan, {"wish": None}, {}, TODAY - 3 * DAY
    for _ in range(240):
        yield plan, {"wish": None}, {}, TODAY - 4 * DAY


def odd():
    """Most waits are off the scale, nobody gives a rating, and nobody uses the fax."""
    plan = plan_of(
        'app = "odd"\nepsilon = 10\n[segments]\nos = ["linux", "macos"]\n'
        '[metrics.wait]\ntype = "histogram"\nbuckets = [1000, 2500]\n'
        '[metrics.unused]\ntype = "histogram"\nbuckets = [1, 2]\n'
        '[metrics.rating]\ntype = "number"\nmin = 1\nmax = 5\n'
        f'[metrics.tool]\ntype = "choice"\nitems = ["{LONG}on", "{LONG}off", "fax"]'
    )
    for at in range(3000):
        values = {"wait": 9000 if at % 10 else 1500, "tool": LONG + ("on" if at % 3 else "off")}
        yield plan, values, {"os": ["linux", "macos"][at % 2]}, TODAY - (1 + at % 5) * DAY


def weekly():
    plan = plan_of('app = "weekly"\nepsilon = 1\nperiod = "week"\n[metrics.on]\ntype = "flag"')
    for at in range(1800):
        yield plan, {"on": at % 7 == 0}, {}, MONDAY - (1 + at % 6) * 7 * DAY


def paired():
    """Of those with the dark theme, 60% export; of those with the light one, 20%."""
    plan = plan_of(
        'app = "paired"\nepsilon = 12\n'
        '[metrics.theme]\ntype = "choice"\nitems = ["light", "dark", "sepia"]\nweight = 0\n'
        '[metrics.exported]\ntype = "flag"\nweight = 0\n'
        '[metrics.both]\ntype = "joint"\nof = ["theme", "exported"]'
    )
    for at in range(2000):
        theme, share = ("dark", 3) if at % 2 else ("light", 1)
        yield plan, {"theme": theme, "exported": at % 5 < share}, {}, TODAY - (1 + at % 3) * DAY


def sparse():
    """Six days ago, only five devices had the release that lists "new"."""
    schema = 'app = "sparse"\nepsilon = 8\n[metrics.pick]\ntype = "choice"\nitems = '
    old, new = plan_of(schema + '["a", "b"]', "1.0"), plan_of(schema + '["a", "b", "new"]', "2.0")
    for plan, count, day in ((old, 300, 6), (new, 5, 6), (new, 300, 1)):
        for at in range(count):
            yield plan, {"pick": plan.metrics["pick"].items[-(at % 2)]}, {}, TODAY - day * DAY


def month_start(months_ago):
    start = period_start("month", TODAY)
    for _ in range(months_ago):
        start = period_start("month", start - 1)
    return start


def counted():
    """400 devices are new three months ago, of which 100 and then 40 come back, on two days each
    month. 200 more are new last month, on release 2.0.
    """
    old, new = (plan_of(PEOPLE.replace("notes", "counted"), label) for label in ("1.0", "2.0"))
    for at in range(600):
        months = [1] if at >= 400 else [3, *[2] * (at < 100), *[1] * (at < 40)]
        held = hold_values(old, {"features": ["sync"] * (at % 2)})
        records = [
            Record(month_start(month) + day * DAY, {"os": "linux"}, held)
            for month in months
            for day in (3, 4)
        ]
        yield from SimulatedDevice().use(new if at >= 400 else old, records)


BUDGETED = """
app = "budgeted"
epsilon = 8
yearly_epsilon = 32
send = "early"
count_devices = true
[segments]
environment = "auto"
[metrics.commands]
type = "set"
period = "month"
items = ["help", "add", "sync", "fax"]
[metrics.shell]
type = "choice"
period = "month"
items = ["bash", "zsh"]
"""


def budgeted():
    """Each month has 1,500 new devices, a fifth of them containers, whose first run is `help` and
    whose second is `add`. Release 2.0 came out this month, and with it 60% then sync, up from 10%.
    """
    source = random.Random(5)
    old, new = (plan_of(BUDGETED, label) for label in ("1.0", "2.0"))
    for months_ago, plan, syncing in ((2, old, 0.1), (1, old, 0.1), (0, new, 0.6)):
        for at in range(1500):
            segments = {"environment": "machine" if at % 5 else "container"}
            used = ["help", "add", "sync" if source.random() < syncing else "add"]
            start = month_start(months_ago) + 3 * DAY
            yield from SimulatedDevice(source).use(
                plan,
                [
                    Record(
                        start + 3600 * run,
                        segments,
                        hold_values(plan, {"commands": [command], "shell": "bash"}),
                    )
                    for run, command in enumerate(used)
                ],
            )


def regulars():
    """Release 2.0 is run only by devices that had 1.0 the month before, and they all sync."""
    source, schema = random.Random(8), PEOPLE.replace("notes", "regulars").replace("4.0", "8.0")
    old, new = (plan_of(schema, label) for label in ("1.0", "2.0"))
    for at in range(1200):
        device, is_regular = SimulatedDevice(source), at % 3 == 0
        for months_ago, plan in [(2, old), (1, new)][: 1 + is_regular]:
            held = hold_values(plan, {"features": ["sync"] * is_regular})
            yield from device.use(plan, [Record(month_start(months_ago), {"os": "linux"}, held)])


def patchy():
    """With 2.0, crashes go from 2% to 30% on Linux, which a tenth of the devices run."""
    schema = 'app = "patchy"\nepsilon = 8\n[segments]\nos = ["linux", "macos"]\n'
    for label, day in (("1.0", 2), ("2.0", 1)):
        plan = plan_of(schema + '[metrics.crashed]\ntype = "flag"', label)
        for system, devices in (("linux", 200), ("macos", 1800)):
            percent = 30 if (label, system) == ("2.0", "linux") else 2
            for at in range(devices):
                yield plan, {"crashed": at % 100 < percent}, {"os": system}, TODAY - day * DAY


def deserted():
    """200 devices are new four months ago, and 50 of them run it once more, in the next month."""
    plan, source = plan_of(PEOPLE.replace("notes", "deserted")), random.Random(7)
    for at in range(200):
        starts = [month_start(months_ago) for months_ago in [4, 3][: 1 + (at < 50)]]
        records = [Record(start + DAY, {"os": "linux"}, {}) for start in starts]
        yield from SimulatedDevice(source).use(plan, records)


def wide():
    """It has more metrics than the overview shows at once."""
    flags = "".join(f'[metrics.flag{at}]\ntype = "flag"\n' for at in range(12))
    yield plan_of(f'app = "wide"\nepsilon = 4\n{flags}'), {}, {}, TODAY - DAY


ALL = (small, shipped, words, odd, weekly, paired, sparse, counted, wide)
ALL += (budgeted, regulars, patchy, deserted)
