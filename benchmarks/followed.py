"""The accuracy of a followed monthly set: its gap before noise, error, coverage and forecast.

python -m benchmarks.followed [gap] [error] [pauses] [rare] [margins] [--devices 20000]

The fleets are in `monthly_fleets`. Each is played once through the SDK's rule. Its turns, tickets
and noise are then drawn many times, and the estimates are those that a query would give.
"""

import argparse
import json
from collections import Counter
from functools import cache

import numpy as np

from benchmarks import monthly_fleets as fleets
from benchmarks.check_ins import METRIC, NEVER, check_ins_of, draw_local, draw_secure
from benchmarks.population import draw_sums
from benchmarks.table import Table, at_least, at_most
from hubbub import Plan
from hubbub_analysis.batches import implied_batches
from hubbub_analysis.counting import selected_of
from hubbub_analysis.estimates import estimate
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.forecast import forecast
from hubbub_analysis.tallies import Options, Selected, Tally
from hubbub_cli._parsers import AppParser
from hubbub_cli._starter import starter_text
from tests.support.plans import SECURE, plan_of

RUNS, CAP, LEAST_COVERAGE = 400, 8, 94
FLEETS = {
    "Contributors": (fleets.contributor_fleet, fleets.contributor_areas),
    "CLI": (fleets.cli_fleet, lambda: fleets.COMMANDS),
}
# The floor and the goal, in points.
GAPS = {"Contributors": (0.5, 0.5), "CLI": (3.5, 2)}
LOCAL_ERRORS = {"Contributors": (1.5, 1.5), "CLI": (2.6, 2)}
SECURE_ERROR = 0.25
FORECAST_SHARE = 0.25  # a forecast's margin is for an item that this share of devices use
SEGMENTS = '[segments]\nos = "auto"\npython = "auto"\n'
UNSPLIT = f"{SECURE}split_by = []\n{SEGMENTS}"


def plan_for(fleet, privacy=fleets.LOCAL, tables=""):
    return plan_of(fleets.schema_for(FLEETS[fleet][1](), CAP, privacy, tables), "2")


@cache
def played(fleet, devices, months=1, **options):
    starts = fleets.month_starts(2026, 9, months)
    return check_ins_of(FLEETS[fleet][0](devices, starts, **options), plan_for(fleet), starts)


def largest_gap(check_ins, last_check_in=NEVER - 1):
    """Return the gap, in points, of the item whose share the check-ins understate most."""
    sent = check_ins.covered_at <= last_check_in
    return 100 * np.abs(sent.mean(axis=0) - check_ins.used.mean(axis=0)).max()


def gap(devices):
    table = Table(
        f"The largest gap before noise, in points, with no cap, for {devices:,} monthly devices",
        ["Fleet", "New", "Check-ins a device", "Over the cap", "First run alone", "Followed"],
    )
    for fleet, (floor, goal) in GAPS.items():
        month = played(fleet, devices)
        over = np.mean(month.used.sum(axis=1) > CAP)
        facts = f"{month.new.mean():.0%}", f"{month.made.sum(axis=1).mean():.1f}", f"{over:.1%}"
        gaps = largest_gap(month, 1), largest_gap(month)
        verdict = at_most(gaps[1], floor=floor, goal=goal)
        table.row(fleet, *facts, *(f"{each:.2f}" for each in gaps), verdicts=[verdict])
    return table.met


def pauses(devices):
    table = Table(
        f"The CLI's largest gap at other paces, in points, for {devices // 2:,} monthly devices",
        ["Median seconds between commands", "Gap"],
    )
    for pause in (15, 240):
        table.row(pause, f"{largest_gap(played('CLI', devices // 2, pause=pause)):.2f}")
    return table.met


def estimated(selected, field):
    """Return a field of each item's estimate, in the plan's order."""
    by_name = {item.name: item for item in estimate(selected, Options(), 0).items}
    return [[getattr(by_name[name], each) for name in selected.latest.items] for each in field]


def draws(plan, check_ins, rng, months=1):
    """Yield `RUNS` tallies, each with the shares that all devices' check-ins would carry."""
    expected = check_ins.kept(CAP).mean(axis=0)
    for _ in range(RUNS):
        if plan.secure:
            strata, sent = draw_secure(plan, check_ins, months * implied_batches(plan), rng)
        else:
            strata, sent = draw_local(plan, check_ins, rng), expected
        yield selected_of(plan, METRIC, strata), sent


def older_plan(fleet):
    """Return a lock of format 2, which reads the monthly set at the month's first run."""
    daily = fleets.schema_for(FLEETS[fleet][1](), CAP, "epsilon = 4").replace('"month"', '"day"')
    lock = json.loads(bytes(plan_of(daily, "1")))
    lock["format"], lock["metrics"][0]["period"], lock["draws"][0]["due"] = 2, "month", ["month"]
    return Plan(json.dumps(lock).encode())


def merged_draws(plan, older, check_ins, rng):
    """Yield as `draws` does, if half of the returning devices run `older`. Those report their first
    run only, so they differ from the others in what they send as well as in how.
    """
    is_older = ~check_ins.new & (rng.random(len(check_ins.new)) < 0.5)
    metric, first_run = older.metrics[METRIC], check_ins.covered_at[is_older] == 1
    first_run &= first_run.cumsum(axis=1) <= CAP
    held = Counter(frozenset(np.array(metric.items)[row].tolist()) for row in first_run)
    older_sums, share = draw_sums(metric, held.items(), RUNS, rng), is_older.mean()
    newer = draws(plan, check_ins.where(~is_older), rng)
    for sums, (selected, sent) in zip(older_sums, newer, strict=True):
        own = selected.tally
        padded = np.pad(own.sums, ((0, 0), (0, len(sums) - own.sums.shape[1])))
        parts = (
            Tally.of(sums[None], uploads=is_older.sum()),
            own._replace(plan=own.plan + 1, sums=padded),
        )
        tally = Tally(*map(np.concatenate, zip(*parts, strict=True)))
        both = Selected([older, plan], METRIC, tally, tally.uploads.sum(keepdims=True))
        yield both, share * first_run.mean(axis=0) + (1 - share) * sent


def measured(runs):
    """Return [run, item] for the shown share, the unbiased one, what was sent, and whether the
    interval held that.
    """
    fields = "share", "unbiased", "low", "high"
    rows = np.array([[*estimated(selected, fields), sent] for selected, sent in runs])
    shown, unbiased, low, high, sent = rows.transpose(1, 0, 2)
    return shown, unbiased, sent, (low <= sent) & (sent <= high)


def rmse(errors):
    return 100 * np.sqrt(np.mean(np.square(errors)))


def error(devices):
    table = Table(
        f"One set of 30 items with a cap of {CAP}, {devices:,} monthly devices, {RUNS} runs. In "
        "points; the margin is of the item nearest to 25%",
        [
            *("Fleet", "Mode", "RMSE against all use", "Against what was sent", "Coverage"),
            *("Merged with format 2", "Margin", "Forecast"),
        ],
    )
    for fleet in FLEETS:
        month, rng = played(fleet, devices), np.random.default_rng(1)
        truth = month.used.mean(axis=0)
        plans = {
            "Local": plan_for(fleet),
            "Secure, new and returning apart": plan_for(fleet, fleets.SECURE_BUDGET, SECURE),
            "Secure, no splits": plan_for(fleet, fleets.SECURE_BUDGET, UNSPLIT),
        }
        for mode, plan in plans.items():
            shown, unbiased, sent, held = measured(draws(plan, month, rng))
            *_, held_if_merged = measured(merged_draws(plan, older_plan(fleet), month, rng))
            errors = rmse(shown - truth), rmse(shown - sent)
            coverages = 100 * held.mean(), 100 * held_if_merged.mean()
            typical = np.abs(truth - FORECAST_SHARE).argmin()
            margin = 1.96 * rmse((unbiased - sent)[:, typical])
            foreseen = 100 * forecast(plan, METRIC, Fleet(devices)).margin
            floor, goal = (SECURE_ERROR, SECURE_ERROR) if plan.secure else LOCAL_ERRORS[fleet]
            table.row(
                *(fleet, mode, *(f"{each:.2f}" for each in errors)),
                *(*(f"{each:.1f}%" for each in coverages), f"{margin:.2f}", f"{foreseen:.2f}"),
                verdicts=[at_most(errors[bool(plan.secure)], floor=floor, goal=goal)],
                met=min(coverages) >= LEAST_COVERAGE and abs(foreseen / margin - 1) <= 0.25,
            )
    return table.met


def rare(devices):
    """Secure mode for a small project. The rarest item is cut down to 1% of the devices."""
    devices, rng = devices // 2, np.random.default_rng(1)
    table = Table(
        f"Secure mode at 4 a year with no splits, {devices:,} monthly contributors, {RUNS} runs",
        ["Figure", "Measured"],
    )
    plan = plan_for("Contributors", fleets.SECURE_BUDGET, UNSPLIT)
    shown, _, sent, _ = measured(draws(plan, played("Contributors", devices), rng))
    verdict = at_most(rmse(shown - sent), floor=0.35, goal=0.35)
    table.row(
        "A month's RMSE against what was sent", f"{rmse(shown - sent):.3f}", verdicts=[verdict]
    )
    quarter = played("Contributors", devices, months=3)
    shares = quarter.used.mean(axis=0)
    item = np.where(shares >= 0.01, shares, 1).argmin()
    covered_at, users = quarter.covered_at.copy(), np.flatnonzero(quarter.used[:, item])
    covered_at[rng.permutation(users)[len(covered_at) // 100 :], item] = NEVER
    runs = draws(plan, quarter._replace(covered_at=covered_at), rng, months=3)
    found = 100 * np.mean([estimated(each, ["above_zero"])[0][item] for each, _ in runs])
    verdict = at_least(found, floor=90, goal=90, unit="%")
    table.row(
        "An item of 1% is told from zero in three months", f"{found:.1f}%", verdicts=[verdict]
    )
    return table.met


def margins(devices):
    sizes = 3000, 20_000, 1_000_000
    table = Table(
        "The forecast 95% margin of a month, in points, under `init`'s schemas with 30 items",
        ["Mode", *(f"{size:,} devices" for size in sizes)],
    )
    for mode, partner in {"Local": None, "Secure": "partner.json"}.items():
        parser = AppParser("fleet:parser", list(fleets.COMMANDS), flags=[])
        plan = plan_of(starter_text("fleet", parser, partner))
        table.row(mode, *(f"{100 * forecast(plan, METRIC, Fleet(n)).margin:.3g}" for n in sizes))
    return table.met


PARTS = {part.__name__: part for part in (gap, error, pauses, rare, margins)}


def main(names=(), devices=20_000):
    met = [PARTS[name](devices) for name in names or PARTS]
    return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PART")
    parser.add_argument("--devices", type=int, default=20_000)
    raise SystemExit(not main(**vars(parser.parse_args())))
