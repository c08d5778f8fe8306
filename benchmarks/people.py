"""Counting people: exact devices, what a monthly share leaves out, and coverage.

python -m benchmarks.people [counts] [gap] [coverage]

The truth is worked out here from the runs themselves, with none of Hubbub's calendar or rules.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta

import hubbub
from benchmarks.fleet import HABITS, SCHEMA, last_months, make_fleet, records
from benchmarks.table import Table
from hubbub.testing import Clock
from hubbub_lab.devices import SimulatedDevice, by_period
from hubbub_lab.sending import Sender
from hubbub_lab.simulation import simulate
from tests.support.dashboards import get
from tests.support.plans import plan_of
from tests.support.servers import serving, wait_until

DEVICES, REAL_CLIENTS = 8000, 400
GAP_DEVICES, LARGEST_GAP = 40_000, 0.03
COVERAGE_DEVICES, RUNS, LEAST_COVERAGE = 2500, 1000, 0.94
MONTHS = [date(2026, month, 1) for month in (9, 10, 11, 12)]  # where no collector minds the date
GROUP_OF = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
}
PLAN = plan_of(SCHEMA)


def run_real_client(life, url):
    """A process's worth of Client for each run, with its files, threads and requests."""
    with tempfile.TemporaryDirectory() as folder:
        for at, values in life:
            options = {"state_dir": folder, "clock": Clock(at.timestamp()), "exit_timeout": 60}
            client = hubbub.Client(PLAN, url, consent="opt-out", count_ci=True, **options)
            for name, value in values.items():
                client.record(name, value)
            client.close()


def true_counts(fleet, by):
    """By group: its active devices, its new ones, and for a month its devices by age."""
    active, new, ages = Counter(), Counter(), defaultdict(Counter)
    for life in fleet:
        born, *_ = groups = sorted({GROUP_OF[by](run.at.date()) for run in life})
        active.update(groups)
        new[born] += 1
        for group in groups if by == "month" else ():
            ages[group][str((group.month - born.month) % 12)] += 1
    return {group.isoformat(): (active[group], new[group], ages[group]) for group in active}


def counts():
    first, *_, end = last_months()
    fleet = make_fleet(DEVICES, first, end)
    real, modelled = fleet[:REAL_CLIENTS], fleet[REAL_CLIENTS:]
    table = Table(
        f"{DEVICES:,} devices through HTTP; {REAL_CLIENTS} are real Clients, in "
        f"{sum(map(len, real)):,} runs. Target: equal to the truth",
        ["By", "Groups", "Active in the last", "New in it", "Groups that differ"],
    )
    with serving(PLAN, args=["--max-age", "130"]) as server:
        for life in real:
            run_real_client(life, server.collector_url)
        uploads = (
            each for life in modelled for each in SimulatedDevice().use(PLAN, records(PLAN, life))
        )
        Sender(server.collector_url).send(upload.seal() for upload in uploads)
        wait_until(lambda: not get(f"{server.dashboard_url}/v1/health").json()["backlog"])
        for by in GROUP_OF:
            groups = get(f"{server.dashboard_url}/v1/apps/fleet/devices?by={by}").json()["groups"]
            found = {g["group"]: (g["active"], g["new"], Counter(g.get("ages"))) for g in groups}
            truth = true_counts(fleet, by)
            wrong = sum(found.get(group) != truth.get(group) for group in {*found, *truth})
            active, new, _ = found[max(found)]
            table.row(by, len(truth), f"{active:,}", f"{new:,}", wrong, met=not wrong)
    return table.met


def month_of(start):
    return datetime.fromtimestamp(start, UTC).date().replace(day=1)


def shares(sets):
    held = Counter(name for each in sets for name in each)
    return {name: held[name] / len(sets) for name in HABITS}


def feature_shares(fleet):
    """By month: the share of its devices that used each feature, the share in its monthly reports,
    and the share of its device-days, which is what a daily metric estimates.
    """
    used, days, sent = defaultdict(list), defaultdict(list), defaultdict(list)
    for life in fleet:
        for into, by in ((used, "month"), (days, "day")):
            own = defaultdict(set)
            for at, values in life:
                own[GROUP_OF[by](at.date())].update(values["features"])
            for group, features in own.items():
                into[group.replace(day=1)].append(features)
        for upload in SimulatedDevice().use(PLAN, records(PLAN, life)):
            if "month" in upload.marks.due:
                sent[month_of(upload.start)].append(upload.held["features"])
    return {month: [shares(each[month]) for each in (used, sent, days)] for month in sorted(used)}


def gap():
    table = Table(
        f"The largest gap in any month and feature, in points, before noise, for {GAP_DEVICES:,} "
        "devices. Target for the first row: a monthly share is within 3",
        ["Habits in a first run", "Monthly share", "Its feature", "Daily share", "Its feature"],
    )
    for shown in (1.0, 0.6, 0.0):
        months = feature_shares(make_fleet(GAP_DEVICES, MONTHS[0], MONTHS[-1], shown)).values()
        monthly, daily = (
            max(((m[at][f] - m[0][f], f) for m in months for f in HABITS), key=lambda g: abs(g[0]))
            for at in (1, 2)
        )
        cells = (cell for size, name in (monthly, daily) for cell in (f"{100 * size:+.1f}", name))
        table.row(f"{shown:.0%}", *cells, met=shown < 1 or abs(monthly[0]) <= LARGEST_GAP)
    return table.met


def coverage():
    month = MONTHS[-2]
    lives = [records(PLAN, life) for life in make_fleet(COVERAGE_DEVICES, MONTHS[0], MONTHS[-1])]
    uploads = (each for life in lives for each in SimulatedDevice().use(PLAN, life))

    def recorded(period):
        periods = (each for life in lives for each in by_period(PLAN, "", life, period))
        return (each.held for each in periods if month_of(each.start) == month)

    own = (upload for upload in uploads if month_of(upload.start) == month)
    table = Table(
        f"95% intervals for the third month, in {RUNS:,} runs. Target: 94% cover what was sent",
        ["Metric", "Period", "Uploads", "Cover what was sent", "Cover all that was recorded"],
    )
    for each in simulate(PLAN, own, recorded, RUNS, seed=1).metrics:
        sent = each.gap.coverage_of_sent
        cells = f"{each.uploads:,}", f"{sent:.1%}", f"{each.coverage:.1%}"
        table.row(each.metric, each.period, *cells, met=sent >= LEAST_COVERAGE)
    return table.met


def main(names):
    parts = {"counts": counts, "gap": gap, "coverage": coverage}
    met = [parts[name]() for name in names or parts]
    return all(met)


if __name__ == "__main__":
    raise SystemExit(not main(sys.argv[1:]))
