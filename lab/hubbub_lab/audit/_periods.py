"""Judging all the check-ins of a followed period together, since they share one epsilon."""

import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, permutations

import numpy as np

from hubbub import Plan
from hubbub.core.following import CheckIn
from hubbub.core.marks import plain_marks
from hubbub.core.periods import DAY
from hubbub.core.rule import events
from hubbub.core.rule.history import History
from hubbub.core.rule.state import State
from hubbub.core.rule.values import Values
from hubbub.core.seal import (
    Upload,
    draw_first_check_in,
    draw_reports,
    draw_symbols,
    hold_values,
    segment_indexes,
)
from hubbub_analysis.kinds import kind_of
from hubbub_lab.audit._bounds import Seen, loss_bound, rough_bound
from hubbub_lab.audit._findings import Finding, Observation
from hubbub_lab.audit._lives import uploads_of

Runs = list[tuple[float, dict[str, object]]]  # when each run is, and what it records
Outcome = tuple[tuple[int, int, bytes], ...]  # the check-in, metric and report of each token

_START = 1_801_440_000  # Monday, 1 February 2027, so a week and a month begin together
# Enough runs for all eight check-ins of a month. The last is in March.
_TIMES = list(accumulate((0, 10, 120, 600, 1800, 2 * DAY, 8 * DAY, 20 * DAY), initial=_START))[1:]
_REAL_DEVICES = 40  # for each schedule; a second token needs to show only once


def period_faults(plan: Plan) -> list[str]:
    """Run whole devices through a period, and return a sentence for each rule that they break."""
    plan, faults = _always_answering(plan), []
    for name, runs in _schedules(plan).items():
        if plan.secure and _shares_too_much(plan, runs):
            faults.append(f"A device with {name} shared an item twice, or more than its cap.")
        if not plan.secure and any(_tells_twice(plan, runs) for _ in range(_REAL_DEVICES)):
            faults.append(f"A device with {name} said more than one token in a period.")
    return faults


def period_finding(plan: Plan, uploads: int, risk: float) -> Finding:
    """Return a lower bound on the loss of a whole period in local mode, from about `uploads`
    check-ins. It picks the outcomes to count on one half of them, and counts them on the other.
    """
    plan = _always_answering(plan)
    series = {name: _check_ins(plan, runs) for name, runs in _schedules(plan).items()}
    periods = max(uploads // (2 * sum(map(len, series.values()))), 1)

    def sample(name: str) -> Counter[Outcome]:
        return Counter(_outcome(plan, series[name]) for _ in range(periods))

    choosing = {name: sample(name) for name in series}
    _, outcomes, one, other = max(
        (
            (*_most_telling(choosing[one], choosing[other], periods), one, other)
            for one, other in permutations(series, 2)
        ),
        key=lambda candidate: candidate[0],
    )
    likelier, rarer = (
        Seen(sum(counts[outcome] for outcome in outcomes), periods)
        for counts in (sample(one), sample(other))
    )
    return Finding(
        plan.epsilon,
        loss_bound(likelier, rarer, risk),
        loss_bound(Seen(periods, periods), Seen(0, periods), risk),
        Observation("the tokens of a whole period", one, likelier, other, rarer),
    )


def _always_answering(plan: Plan) -> Plan:
    """Return the plan without its limits on spending, under which most periods have no answer."""
    lock = json.loads(bytes(plan))
    limits = ("yearly_epsilon", "lifetime_epsilon")
    return Plan(json.dumps({key: value for key, value in lock.items() if key not in limits}))


def _schedules(plan: Plan) -> dict[str, Runs]:
    probes = {m.name: kind_of(m).probes(m) for m in plan.metrics.values() if m.followed}
    one, other = ({name: values[at] for name, values in probes.items()} for at in (0, 1))
    recorded: dict[str, list[dict[str, object]]] = {
        "nothing recorded": [{}] * len(_TIMES),
        "one extreme in every run": [one] * len(_TIMES),
        "both extremes in turn": [other, {}, one, {}, other, one, {}, other],
    }
    return {name: list(zip(_TIMES, values, strict=True)) for name, values in recorded.items()}


def _tells_twice(plan: Plan, runs: Runs) -> bool:
    metrics = list(plan.metrics.values())
    tokens = Counter(
        (upload.clear[2:3], at)
        for upload in uploads_of(plan, runs)
        for at, report in upload.reports
        if metrics[at].followed and int.from_bytes(report) != metrics[at].alphabet.size
    )
    return max(tokens.values(), default=0) > 1


def _shares_too_much(plan: Plan, runs: Runs) -> bool:
    metrics = list(plan.metrics.values())
    shared: dict[int, list[int]] = defaultdict(list)
    for each in _check_ins(plan, runs):
        drawn = draw_symbols(plan, each.held, secrets.randbelow, each.marks.due, each.check_in)
        for at, symbols in drawn.items():
            shared[at] += symbols if metrics[at].followed else []
    return any(
        len(symbols) > min(len(set(symbols)), metrics[at].alphabet.members)
        for at, symbols in shared.items()
    )


def _check_ins(plan: Plan, runs: Runs) -> list[Upload]:
    """Return the first period's check-ins before they are randomized, for a device that answers
    every metric.
    """
    state, values, uploads = State(History()), Values(), []
    everything = CheckIn(1, plan.draws[plan.metric_periods].indexes, {}, {})
    for at, recorded in runs:
        run = events.Run(plan, segment_indexes(plan, {}), at)
        events.tick(state, run, at)
        for name, held in hold_values(plan, recorded).items():
            events.record(state, values, plan, plan.metrics[name], held, at)
        keys = events.due_at_exit(state, run, at)
        uploads += events.seal(state, values, keys, at, lambda *_: everything)
    return [upload for upload in uploads if upload.start == _START]


def _outcome(plan: Plan, series: Sequence[Upload]) -> Outcome:
    """Draw a device's metrics and tickets afresh, and return what it says in its check-ins."""
    metrics, said = list(plan.metrics.values()), []
    first = draw_first_check_in(plan, plain_marks(plan), secrets.randbelow)
    for upload in series:
        assert upload.check_in is not None
        carried = [at for at in first.tickets if at in upload.check_in.metrics]
        check_in = CheckIn(upload.check_in.number, carried, first.tickets, upload.check_in.seen)
        reports = draw_reports(plan, upload.held, secrets.randbelow, upload.marks.due, check_in)
        said += [
            (check_in.number, at, report)
            for at, report in reports.items()
            if int.from_bytes(report) != metrics[at].alphabet.size
        ]
    return tuple(said)


def _most_telling(
    likelier: Counter[Outcome], rarer: Counter[Outcome], periods: int
) -> tuple[float, list[Outcome]]:
    """Return the outcomes that together best tell two devices apart, after a rough bound on the
    loss that they show. They are those with the highest ratios of counts.
    """
    ranked = sorted(likelier, key=lambda outcome: (rarer[outcome] + 1) / (likelier[outcome] + 1))
    ours, theirs = (
        np.cumsum([counts[outcome] for outcome in ranked]) for counts in (likelier, rarer)
    )
    bounds = rough_bound(ours, periods, theirs, periods)
    return float(bounds.max()), ranked[: bounds.argmax() + 1]
