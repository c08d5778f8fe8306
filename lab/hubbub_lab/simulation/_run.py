"""A simulation's steps: put the values on disk, find the truth, then randomize run after run."""

import random
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial

from hubbub import Plan
from hubbub.core.seal import Upload
from hubbub_analysis.estimates import estimate
from hubbub_analysis.tallies import Options
from hubbub_lab.devices import Held
from hubbub_lab.simulation._results import Simulation
from hubbub_lab.simulation._scoring import MetricScorer
from hubbub_lab.simulation._spool import Spool
from hubbub_lab.tallying import SimulatedTallies, UploadCounts

_OPTIONS = Options()


def simulate(
    plan: Plan,
    uploads: Iterable[Upload],
    recorded: Callable[[str], Iterable[Held]],
    runs: int,
    seed: int,
    after_run: Callable[[], None] = lambda: None,
) -> Simulation:
    """Randomize and estimate `uploads` `runs` times, and compare the estimates with the truth.

    The same seed gives the same result. `recorded` takes a kind of period, and gives all that each
    device recorded in each period of that kind. It is called only if the plan sends early.
    """
    upload_counts, source = UploadCounts(plan), random.Random(seed)
    with tempfile.TemporaryFile() as file:
        spool = Spool(file)
        for upload in uploads:
            upload_counts.add(upload)
            spool.add("uploads", (upload.marks.due, upload.held))
            for metric in plan.due_metrics(upload.marks.due):
                spool.add(("sent", metric.name), metric.value_in(upload.held))
        early = plan.send == "early"
        for period in plan.metric_periods if early else ():
            metrics = plan.due_metrics([period])
            for held in recorded(period):
                for metric in metrics:
                    spool.add(("recorded", metric.name), metric.value_in(held))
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
            tallies = SimulatedTallies(upload_counts, spool.read("uploads"), source)
            for name, scorer in scorers.items():
                scorer.add(estimate(tallies.selected(name), _OPTIONS, time.time()))
            after_run()
    return Simulation(
        app=plan.app,
        epsilon=plan.epsilon,
        trust="secure" if plan.secure else "local",
        send=plan.send,
        uploads=upload_counts.uploads,
        runs=runs,
        seed=seed,
        confidence=_OPTIONS.confidence,
        min_crowd=plan.min_crowd,
        metrics=[scorer.result() for scorer in scorers.values()],
    )
