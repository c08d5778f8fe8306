"""Whole fleets through real Clients, HTTP and the servers: exact devices, and one run's error.

python -m benchmarks.people [local] [secure] [--devices 20000]

The truth is worked out here from the runs themselves, with none of Hubbub's calendar or rules. The
fleets run in the last month whose closing check-ins are all made.
"""

import argparse
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import hubbub
from benchmarks import monthly_fleets as fleets
from benchmarks.check_ins import METRIC, check_ins_of
from benchmarks.followed import CAP, FLEETS, UNSPLIT, plan_for, rmse
from benchmarks.secure_servers import both_servers, new_partner
from benchmarks.table import Table
from hubbub.core.following import CLOSING_TIME
from hubbub.testing import Clock
from hubbub_lab.devices import SimulatedDevice
from hubbub_lab.sending import Sender
from tests.support.dashboards import get
from tests.support.servers import serving, wait_until

REAL_CLIENT_EVERY = 100  # of that many devices, one is a real Client
OLDEST = "850"  # days; a returning device's first run may be two years before the month
# One run's RMSE scatters by about an eighth, so these are half as much again as the mean's limits.
MOST_LOCAL_ERROR, MOST_SECURE_ERROR = 3.9, 0.5
GROUP_OF = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
}


def day_of(at):
    return datetime.fromtimestamp(at, UTC).date()


def last_month():
    """Return the start and the end of the latest month that can get no more check-ins."""
    day = day_of(time.time() - CLOSING_TIME)
    return fleets.month_starts(day.year, day.month - 1, 1)


def run_real_client(device, plan, url):
    """Make a Client for each run, as a new process would, with its files, threads and requests."""
    with tempfile.TemporaryDirectory() as folder:
        for run in device.runs:
            options = {"state_dir": folder, "clock": Clock(run.at), "exit_timeout": 60}
            client = hubbub.Client(plan, url, consent="opt-out", count_ci=True, **options)
            client.record(METRIC, run.commands)
            client.close()


def send(fleet, plan, url):
    """Send the fleet's uploads, and return how many runs real Clients made."""
    real = fleet[::REAL_CLIENT_EVERY]
    for device in real:
        run_real_client(device, plan, url)
    simulated = (device for at, device in enumerate(fleet) if at % REAL_CLIENT_EVERY)
    lives = (fleets.uploads_of(device, SimulatedDevice(), {"1.0": plan}) for device in simulated)
    delivery = Sender(url).send(upload.seal() for life in lives for upload in life)
    assert not delivery.stopped and not delivery.rejected, delivery
    return sum(len(device.runs) for device in real)


def miscounted(fleet, dashboard):
    """Return the number of days, weeks and months, and of those whose counts are not the truth."""
    groups = wrong = 0
    for by, group_of in GROUP_OF.items():
        active, new = Counter(), Counter()
        for device in fleet:
            own = {group_of(day_of(run.at)).isoformat() for run in device.runs}
            active.update(own)
            new[min(own)] += 1
        answer = get(f"{dashboard}/v1/apps/fleet/devices?by={by}").json()
        found = {each["group"]: (each["active"], each["new"]) for each in answer["groups"]}
        groups += len(active)
        wrong += sum(found.get(it, (0, 0)) != (active[it], new[it]) for it in {*found, *active})
    return groups, wrong


def judge(table, name, fleet, plan, dashboard, real_runs, starts):
    days = f"from={day_of(starts[0])}&to={day_of(starts[1] - 1)}"
    answer = get(f"{dashboard}/v1/apps/fleet/metrics/{METRIC}?{days}").json()
    shares = {item["name"]: item["share"] for item in answer["items"]}
    shown = [shares[item] for item in plan.metrics[METRIC].items]
    month = check_ins_of(fleet, plan, starts)
    errors = rmse(shown - month.used.mean(axis=0)), rmse(shown - month.kept(CAP).mean(axis=0))
    groups, wrong = miscounted(fleet, dashboard)
    # In secure mode every device answers, so the number of check-ins is known exactly.
    is_whole = answer["check_ins"] == month.made.sum() or not plan.secure
    is_close = errors[1] <= MOST_SECURE_ERROR if plan.secure else errors[0] <= MOST_LOCAL_ERROR
    table.row(
        *(name, f"{len(fleet):,}", f"{real_runs:,}", f"{answer['uploads']:,}"),
        *(f"{answer['check_ins']:,}", f"{wrong} of {groups}", *(f"{it:.2f}" for it in errors)),
        met=not wrong and answer["uploads"] == len(fleet) and is_whole and is_close,
    )


def local(table, devices):
    starts = last_month()
    for name, (make_fleet, _) in FLEETS.items():
        fleet, plan = make_fleet(devices, starts), plan_for(name)
        with serving(plan, args=["--max-age", OLDEST]) as server:
            real_runs, url = send(fleet, plan, server.collector_url), server.dashboard_url
            wait_until(lambda url=url: not get(f"{url}/v1/health").json()["backlog"])
            judge(table, f"{name}, local", fleet, plan, url, real_runs, starts)


def secure(table, devices):
    """Half as many devices, with `os` and `python` counted but not split."""
    starts = last_month()
    fleet = fleets.contributor_fleet(devices // 2, starts)
    schema = fleets.schema_for(fleets.contributor_areas(), CAP, fleets.SECURE_BUDGET, UNSPLIT)
    with new_partner() as partner:
        plan, flags = partner.plan(schema), (["--keep-days", OLDEST], ["--max-age", OLDEST])
        with both_servers(partner, [plan], None, *flags) as servers:
            real_runs = send(fleet, plan, servers.maker.collector_url)
            servers.reveal("fleet")
            url = servers.maker.dashboard_url
            judge(table, "Contributors, secure", fleet, plan, url, real_runs, starts)


def main(names, devices):
    table = Table(
        f"One month through HTTP. One device in {REAL_CLIENT_EVERY} is a real Client",
        [
            *("Fleet", "Devices", "Runs of real Clients", "Uploads", "Check-ins"),
            *("Days, weeks and months miscounted", "RMSE against all use", "Against what was sent"),
        ],
    )
    parts = {"local": local, "secure": secure}
    for name in names or parts:
        parts[name](table, devices)
    return table.met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PART")
    parser.add_argument("--devices", type=int, default=20_000)
    raise SystemExit(not main(**vars(parser.parse_args())))
