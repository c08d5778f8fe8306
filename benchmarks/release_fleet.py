"""The CLI fleet of `monthly_fleets`, drawn as arrays, with a release in the middle of a month.

Measuring false alarms needs new devices in every run, since chance in who ran the app is one of
their causes. Playing the SDK's rule for each device would take hours, so the check-ins are worked
out here for all devices at once. tests/analysis/test_release_fleet.py holds that to the SDK.
"""

from typing import NamedTuple

import numpy as np

from benchmarks.monthly_fleets import COMMANDS, KINDS, USUAL_PAUSE, month_starts
from hubbub.core.following import CHECK_INS, CLOSING_TIME, USUAL_GAPS
from hubbub.core.periods import DAY
from hubbub_analysis.counting import tally_length
from hubbub_analysis.tallies import CheckInTally, Selected, Tally

STARTS = np.array(month_starts(2026, 7, 5))
RELEASE_MONTH = 2
RELEASED = STARTS[RELEASE_MONTH] + 15 * DAY
SYSTEMS = {"linux": 0.45, "macos": 0.35, "windows": 0.2}
INSTALLS_A_DAY = 0.0191  # for each monthly device
HELP, EXPORT = COMMANDS.index("help"), COMMANDS.index("export")
# A cell of counts is one month, release, system, newness, check-in and spanning.
_CELLS = (len(STARTS) - 1, 2, len(SYSTEMS), 2, CHECK_INS, 2)
_SPAN = 2.0**27  # seconds; more than the fleet's months, so that sorting keys don't overlap


class Runs(NamedTuple):
    """A row for each run, in order of device and time."""

    device: np.ndarray
    at: np.ndarray
    release: np.ndarray  # 0 for the old one and 1 for the new
    system: np.ndarray
    is_first_ever: np.ndarray
    command: np.ndarray
    # The run also exports, or crashes, if this is below its release's rate of that.
    export_draw: np.ndarray
    crash_draw: np.ndarray


class Periods(NamedTuple):
    """A row for each device and month in which it ran."""

    month: np.ndarray
    first_run: np.ndarray
    check_in_run: np.ndarray  # [period, check-in]: the run that makes it, or -1
    of_run: np.ndarray  # [run]: the run's period
    covered_by: np.ndarray  # [run]: the check-in, from 0, that covers the run, or -1


def draw_runs(monthly, rng):
    """Draw the runs of a fleet with about `monthly` devices in each month."""
    first, end = STARTS[0], STARTS[-1] + CLOSING_TIME
    earliest = first - 730 * DAY
    installs = rng.poisson(monthly * INSTALLS_A_DAY * (end - earliest) / DAY)
    shares, *columns = np.array(KINDS).T
    kind = rng.choice(len(KINDS), installs, p=shares)
    born = rng.uniform(earliest, end, installs)
    leaves = np.minimum(born + columns[1][kind] * DAY * rng.exponential(size=installs), end)
    kind, born, leaves = (each[leaves >= first] for each in (kind, born, leaves))
    sittings_a_day, _, days_to_upgrade, repertoire = (each[kind] for each in columns)

    since = np.maximum(born, first)
    later = np.repeat(np.arange(len(born)), rng.poisson(sittings_a_day * (leaves - since) / DAY))
    newcomers = np.flatnonzero(born >= first)
    owner = np.append(newcomers, later)
    begins = np.append(born[newcomers], rng.uniform(since[later], leaves[later]))
    is_first_sitting = np.arange(len(owner)) < len(newcomers)
    has_help = is_first_sitting & (rng.random(len(owner)) < 0.6)
    length = rng.geometric(np.where(is_first_sitting, 1 / 4, 1 / 2.5)) + has_help
    upgrades = RELEASED + days_to_upgrade * DAY * rng.exponential(size=len(born))
    upgraded = (born[owner] >= RELEASED) | (begins >= upgrades[owner])

    sitting, opening = np.repeat(np.arange(len(owner)), length), length.cumsum() - length
    device, position = owner[sitting], np.arange(len(sitting)) - opening[sitting]
    elapsed = (USUAL_PAUSE * rng.lognormal(0, 1.2, len(sitting))).cumsum()
    at = begins[sitting] + elapsed - elapsed[opening][sitting]
    popularity = 1 / np.arange(1, len(COMMANDS) - 1)
    known = 2 + rng.choice(len(popularity), (len(born), 12), p=popularity / popularity.sum())
    command = known[device, rng.integers(repertoire.astype(int)[device])]
    command[opening[has_help]] = HELP
    export_draw, crash_draw = np.ones((2, len(sitting)))
    export_draw[opening + rng.integers(length)] = rng.random(len(born))[owner]
    crash_draw[opening + rng.integers(length)] = rng.random(len(owner))
    system = rng.choice(len(SYSTEMS), len(born), p=list(SYSTEMS.values()))[device]
    is_first_ever = is_first_sitting[sitting] & (position == 0)
    release = upgraded[sitting].astype(int)
    runs = Runs(device, at, release, system, is_first_ever, command, export_draw, crash_draw)
    order = np.argsort(device * _SPAN + (at - first))
    return Runs(*(column[order] for column in runs))


def periods_of(runs):
    """Work out at which runs each device checks in, if it answers."""
    month = STARTS.searchsorted(runs.at, "right") - 1
    opens = (np.diff(runs.device, prepend=-1) != 0) | (np.diff(month, prepend=-1) != 0)
    first_run, of_run = np.flatnonzero(opens), opens.cumsum() - 1
    after = np.append(first_run[1:], len(month))
    keys, made = of_run * _SPAN + (runs.at - STARTS[0]), [first_run]
    for gap in USUAL_GAPS:
        run = np.maximum(keys.searchsorted(keys[made[-1]] + gap), made[-1] + 1)
        made.append(np.where((made[-1] >= 0) & (run < after), run, -1))
    month, next_run = month[first_run], np.minimum(after, len(keys) - 1)
    closes_by = np.append(STARTS, np.inf)[month + 1] + CLOSING_TIME
    closes = (next_run == after) & (runs.device[next_run] == runs.device[first_run])
    made.append(np.where(closes & (runs.at[next_run] < closes_by), after, -1))
    covered_by, index = np.full(len(keys), -1), np.arange(len(keys))
    for number in reversed(range(CHECK_INS)):
        covered_by[made[number][of_run] >= index] = number
    return Periods(month, first_run, np.array(made).T, of_run, covered_by)


class Ranked(NamedTuple):
    """A row for each symbol that takes a rank in a period."""

    period: np.ndarray
    check_in: np.ndarray
    rank: np.ndarray
    symbol: np.ndarray


def ranked_symbols(metric, runs, periods, rates):
    """Rank what each period records. `rates` has each release's rate of exports or of crashes."""
    if metric.type == "flag":
        run = np.flatnonzero(runs.crash_draw < np.array(rates)[runs.release])
        symbol = np.zeros_like(run)
    else:
        exports = np.flatnonzero(runs.export_draw < np.array(rates)[runs.release])
        run = np.insert(np.arange(len(runs.at)), exports, exports)
        symbol = np.insert(runs.command, exports, EXPORT)
    is_covered = periods.covered_by[run] >= 0
    run, symbol = run[is_covered], symbol[is_covered]
    firsts = np.sort(np.unique(periods.of_run[run] * len(COMMANDS) + symbol, return_index=True)[1])
    run, symbol, alphabet = run[firsts], symbol[firsts], metric.alphabet
    period = periods.of_run[run]
    rank = np.arange(len(period)) - period.searchsorted(period)
    if alphabet.members < alphabet.size:
        symbol = np.where(rank == alphabet.members - 1, alphabet.size - 1, symbol)
    ranked = Ranked(period, periods.covered_by[run], rank, symbol)
    return Ranked(*(column[rank < alphabet.members] for column in ranked))


class Counted:
    """One metric's noisy counts in every cell, of the check-ins made before `now`."""

    def __init__(self, plans, name, runs, periods, ranked, now, rng):
        self.plans, self.name = plans, name
        plan, first = plans[0], periods.first_run
        mechanism, width = plan.metrics[name].mechanism, tally_length(plan.metrics[name])
        is_new, made_by = runs.is_first_ever[first], periods.check_in_run
        is_made = (made_by >= 0) & (runs.at[made_by] < now) & (periods.month < _CELLS[0])[:, None]
        key = periods.month, runs.release[first], runs.system[first], is_new
        spanning = runs.release[made_by] != runs.release[first, None]
        key = *(each[:, None] for each in key), np.arange(CHECK_INS), spanning
        cell = np.ravel_multi_index(key, _CELLS, mode="clip")

        def count(cells, symbols=0, size=1):
            flat = np.bincount(cells * size + symbols, minlength=np.prod(_CELLS) * size)
            return flat.reshape(*_CELLS, size)

        self.uploads = count(cell[is_made[:, 0], 0])[..., 0, 0, 0]
        drawn = plan.draws[plan.metric_periods].chance(list(plan.metrics).index(name))
        answering = np.where(is_new, 1, 1 / (plan.budget.every if plan.budget else 1))
        is_made &= (rng.random(len(first)) < drawn * answering)[:, None]
        told = is_made[ranked.period, ranked.check_in]
        reports, cell_of_rank = count(cell[is_made]), cell[ranked.period, ranked.check_in]
        if plan.secure:
            counts = count(cell_of_rank[told], ranked.symbol[told], width)
            noise = rng.normal(0, mechanism.sigma * 2**0.5, (*_CELLS[:4], width))
            counts[..., 0, 0, :] += np.rint(noise * (self.uploads > 0)[..., None]).astype(int)
        else:
            point = rng.random(len(first)) * mechanism.total_weight
            told &= (point // mechanism.rank_weight)[ranked.period] == ranked.rank
            pair = (point - mechanism.ranks * mechanism.rank_weight) // mechanism.pair_weight
            number, symbol = np.divmod(pair.astype(int), mechanism.symbols)
            liars = np.flatnonzero((number >= 0) & (number < CHECK_INS))
            liars = liars[is_made[liars, number[liars]]]
            counts = count(cell_of_rank[told], ranked.symbol[told], width)
            counts += count(cell[liars, number[liars]], symbol[liars], width)
            counts[..., -1] = reports[..., 0] - counts.sum(axis=-1)
        self.sums = np.concatenate([reports, counts], axis=-1)

    def selected(self, release, months, system=None, only_new=False):
        """Return what reading a store would, for one release and a list of months."""
        plan, kept = self.plans[release], [1] if only_new else [0, 1]
        systems = range(len(SYSTEMS)) if system is None else [system]
        index = np.ix_(months, systems, kept)
        uploads, cells = self.uploads[:, release][index], self.sums[:, release][index]
        by_check_in, per_month = cells.sum(axis=(0, 1)), uploads.sum(axis=(1, 2))
        sums = by_check_in.sum(axis=(1, 2))
        check_ins, sums[:, 0] = sums[:, 0].copy(), by_check_in[:, 0, 0, 0]
        starts, total = STARTS[months][per_month > 0], uploads.sum(axis=(0, 1))
        tally = Tally.of(
            sums,
            stratum=np.array(kept),
            uploads=total,
            new=total * kept,
            check_ins=check_ins,
            batches=(uploads > 0).sum(axis=(0, 1)) * bool(plan.secure),
            first_period=starts.min(),
            last_period=starts.max(),
        )
        number, spanning = np.indices((CHECK_INS, 2)).reshape(2, -1)
        rows, zeros = by_check_in[-1].reshape(len(number), -1), np.zeros_like(number)
        counts = rows[:, 1:] * (not plan.secure)
        split = CheckInTally(zeros, zeros + 1, number + 1, spanning, rows[:, 0], counts)
        turnout = per_month[per_month > 0]
        return Selected([plan], self.name, tally, turnout, only_new, split if only_new else None)
