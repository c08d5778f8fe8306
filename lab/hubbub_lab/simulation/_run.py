"""A simulation's steps: put the values on disk, find the truth, then randomize run after run."""

import random
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from hubbub import Plan
from hubbub.core.following import CheckIn
from hubbub.core.marks import Marks
from hubbub.core.seal import Upload
from hubbub_analysis.estimates import estimate
from hubbub_analysis.tallies import Options
from hubbub_lab.answering import RehearsedDevice, drawn_afresh
from hubbub_lab.devices import Held, Record, by_period
from hubbub_lab.simulation._results import Simulation
from hubbub_lab.simulation._scoring import MetricScorer
from hubbub_lab.simulation._spool import Spool
from hubbub_lab.tallying import SimulatedTallies, SimulatedUploadCounts

_OPTIONS = Options()


def simulate(
    plan: Plan,
    histories: Callable[[], Iterable[Iterable[Record]]],
    runs: int,
    seed: int,
    after_run: Callable[[], None] = lambda: None,
) -> Simulation:
    """Randomize and estimate what devices send `runs` times, and compare that with the truth.

    Each call of `histories` gives every device's records anew. Each run draws the devices' turns
    and tickets afresh, and the same seed gives the same result.
    """
    upload_counts, source = SimulatedUploadCounts(plan), random.Random(seed)
    with tempfile.TemporaryFile() as file:
        spool = Spool(file)
        for records in histories():
            uploads = list(RehearsedDevice().use(plan, records))
            spool.add("devices", [_packed(upload) for upload in uploads])
            for upload in uploads:
                upload_counts.add(upload)
            for name, value in _covered(plan, uploads):
                spool.add(("sent", name), value)
        early = plan.send == "early"
        for period in plan.metric_periods if early else ():
            metrics = plan.due_metrics([period])
            for records in histories():
                for whole in by_period(plan, "", records, period):
                    for metric in metrics:
                        spool.add(("recorded", metric.name), metric.value_in(whole.held))
        scorers = {
            name: MetricScorer(
                upload_counts,
                name,
                partial(spool.read, ("sent", name)),
                partial(spool.read, ("recorded", name)) if early else None,
            )
            for name in plan.metrics
        }
        for _ in range(runs):
            devices = ((_unpacked(plan, *it) for it in each) for each in spool.read("devices"))
            sent = chain.from_iterable(drawn_afresh(each, source) for each in devices)
            tallies = SimulatedTallies(upload_counts, sent, source)
            for name, scorer in scorers.items():
                scorer.add(estimate(tallies.selected(name), _OPTIONS, time.time()))
            after_run()
    return Simulation(
        app=plan.app,
        epsilon=plan.epsilon,
        yearly_epsilon=plan.budget.epsilon if plan.budget else None,
        trust="secure" if plan.secure else "local",
        send=plan.send,
        uploads=upload_counts.uploads,
        runs=runs,
        seed=seed,
        confidence=_OPTIONS.confidence,
        min_crowd=plan.min_crowd,
        metrics=[scorer.result() for scorer in scorers.values()],
    )


def _covered(plan: Plan, uploads: Iterable[Upload]) -> Iterator[tuple[str, Any]]:
    """Yield each metric's name with what one device's uploads cover of it, for each time that it is
    due. For a followed metric that is a list, with the new items of each of the period's check-ins.
    """
    followed: dict[tuple[str, int], list[Any]] = {}
    for upload in uploads:
        later = upload.marks.follows
        for metric in plan.due_metrics([later] if later else upload.marks.due):
            if metric.followed and metric.sent:
                new = upload.held.get(metric.name)
                followed.setdefault((metric.name, upload.start), []).append(new)
            elif not later:
                yield metric.name, metric.value_in(upload.held)
    yield from ((name, check_ins) for (name, _), check_ins in followed.items())


def _packed(upload: Upload) -> tuple[int, int, Held, CheckIn | None]:
    """Return what must be kept on disk of an upload. Its plan would be large and slow to pickle."""
    return upload.start, upload.marks.code, upload.held, upload.check_in


def _unpacked(plan: Plan, start: int, marks: int, held: Held, check_in: CheckIn | None) -> Upload:
    return Upload(plan, start, [], Marks.of(marks), held, check_in)
