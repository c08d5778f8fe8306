"""The tallies that servers would reach from known values, with seeded noise and no cryptography."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from hubbub import Plan
from hubbub.core.marks import Marks, plain_marks
from hubbub.core.periods import period_start
from hubbub.core.seal import Upload, draw_reports, draw_symbols, segment_indexes
from hubbub_analysis.arrays import Counts
from hubbub_analysis.batches import batch_key, batched_as
from hubbub_analysis.counting import (
    CountedStratum,
    count_reports,
    selected_of,
    sources,
    tally_length,
)
from hubbub_analysis.tallies import Selected
from hubbub_lab.devices import Held

_CHUNK = 2000  # uploads that are randomized, then counted together


class SimulatedStratum(NamedTuple):
    """What the uploads that are debiased together have in common."""

    due: frozenset[str]
    new: bool  # False for all uploads if the plan treats new and returning devices alike

    @classmethod
    def of(cls, plan: Plan, marks: Marks) -> "SimulatedStratum":
        """Return the stratum of an upload. A later check-in has that of its first."""
        return cls(marks.due, marks.new and bool(plan.budget or plan.followed_periods))


class _InTheClear(NamedTuple):
    due: frozenset[str]
    new: bool
    start: int
    batched_as: tuple[int, bool] | None  # in secure mode; see `batches.batched_as`


class SimulatedUploadCounts:
    """Counts periods' own uploads by what they say in the clear, whether or not they are silent. No
    draw changes these counts. A later check-in is not counted.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._uploads = Counter[_InTheClear]()

    def add(self, upload: Upload) -> None:
        """Count one upload. Its segments matter only in secure mode, where they split batches."""
        plan, marks = self.plan, upload.marks
        if marks.check_in == 1:
            batch = batched_as(plan, upload.segments, marks.new) if plan.secure else None
            self._uploads[_InTheClear(marks.due, marks.new, upload.start, batch)] += 1

    @property
    def uploads(self) -> int:
        """Return the number of uploads that were counted."""
        return self._uploads.total()

    def by_stratum(self, period: str, only_new: bool = False) -> Counter[SimulatedStratum]:
        """Count the uploads in which `period` is due, by their stratum."""
        found = Counter[SimulatedStratum]()
        for each, uploads in self._due(period):
            if each.new or not only_new:
                found[SimulatedStratum.of(self.plan, Marks(each.due, new=each.new))] += uploads
        return found

    def turnout(self, period: str) -> Counts:
        """Return the number of uploads in each period of this kind, such as in each month."""
        found = Counter[int]()
        for each, uploads in self._due(period):
            found[period_start(period, each.start)] += uploads
        return np.array(list(found.values()), np.int64)

    def batches(self, period: str) -> int:
        """Return how many batches the aggregator would reveal for this kind of period, if no upload
        came late.
        """
        batched = (each for each, _ in self._due(period))
        return len({batch_key(period, it.start, *it.batched_as) for it in batched if it.batched_as})

    def effective_draw_probability(self, name: str) -> float:
        """Return one probability of being reported that stands for all of a metric's uploads.

        The n[s] uploads of stratum s carry the metric with probability p[s]: the device must
        answer, and then draw the metric. Each stratum is estimated apart and weighted by n[s] / n,
        so the noise variance is proportional to sum(n[s] / p[s]) / n**2. A single probability p
        gives 1 / (n * p). The two are equal at the weighted harmonic mean:

            p = n / sum(n[s] / p[s])
        """
        plan, budget = self.plan, self.plan.budget
        index = list(plan.metrics).index(name)

        def probability(stratum: SimulatedStratum) -> float:
            every = budget.every if budget and not (stratum.new and budget.new_answer) else 1
            return plan.draws[stratum.due].chance(index) / every

        strata = self.by_stratum(plan.metrics[name].period)
        return strata.total() / sum(uploads / probability(s) for s, uploads in strata.items())

    def _due(self, period: str) -> Iterator[tuple[_InTheClear, int]]:
        return ((each, uploads) for each, uploads in self._uploads.items() if period in each.due)


class SimulatedTallies:
    """Randomizes each of `uploads` once and adds up the reports, as the servers would.

    `upload_counts` must have counted the same uploads.
    """

    def __init__(
        self, upload_counts: SimulatedUploadCounts, uploads: Iterable[Upload], source: random.Random
    ) -> None:
        self._upload_counts, self._plan, self._source = upload_counts, upload_counts.plan, source
        self._metrics = list(self._plan.metrics.values())
        # By metric index and stratum. Shared reports have one stratum, as every upload has them.
        self._first_reports: Counter[tuple[int, SimulatedStratum | None]] = Counter()
        self._all_reports: Counter[tuple[int, SimulatedStratum | None]] = Counter()
        self._counts: dict[tuple[int, SimulatedStratum | None], Counts] = {}
        rest = iter(uploads)
        while chunk := list(islice(rest, _CHUNK)):
            self._add(chunk)
        if self._plan.secure:
            self._add_noise()

    def selected(self, name: str) -> Selected:
        """Return the tally of a metric that a query of all the uploads would read from a store."""
        plan, metric, counts = self._plan, self._plan.metrics[name], self._upload_counts
        indexes = {source: list(plan.metrics).index(source) for source in sources(plan, name)}
        uploads, new = (counts.by_stratum(metric.period, only_new) for only_new in (False, True))

        def row(
            stratum: SimulatedStratum | None, uploads: int, new: int, batches: int
        ) -> CountedStratum:
            counted = {each: self._counted(at, stratum) for each, at in indexes.items()}
            followed = metric.followed and metric.sent
            check_ins = self._all_reports[indexes[name], stratum] if followed else 0
            return CountedStratum(uploads, counted, batches, new, check_ins)

        if plan.shared.keys() & indexes.values():
            rows = [row(None, uploads.total(), new.total(), counts.batches(metric.period))]
        else:
            rows = [row(stratum, uploads[stratum], new[stratum], 0) for stratum in uploads]
        return replace(selected_of(plan, name, rows), turnout=counts.turnout(metric.period))

    def _add(self, chunk: Iterable[Upload]) -> None:
        plan, below = self._plan, self._source.randrange
        local: dict[tuple[int, SimulatedStratum], list[bytes]] = defaultdict(list)
        shared: Counter[tuple[int, tuple[int, ...]]] = Counter()
        for upload in chunk:
            stratum, is_first = SimulatedStratum.of(plan, upload.marks), upload.marks.check_in == 1
            arguments = plan, upload.held, below, upload.marks.answered, upload.check_in
            reports = {} if plan.secure else draw_reports(*arguments)
            for at, symbols in draw_symbols(*arguments).items() if plan.secure else ():
                if at in plan.shared:
                    shared[at, tuple(symbols)] += 1
                    self._first_reports[at, None] += is_first
                    self._all_reports[at, None] += 1
                else:
                    reports[at] = self._metrics[at].mechanism.report(symbols, below)
            for at, report in reports.items():
                local[at, stratum].append(report)
                self._first_reports[at, stratum] += is_first
                self._all_reports[at, stratum] += 1
        for (at, stratum), alike in local.items():
            matrix = np.frombuffer(b"".join(alike), np.uint8).reshape(len(alike), -1)
            self._count(at, stratum, count_reports(self._metrics[at], matrix))
        for (at, held), devices in shared.items():
            self._count(at, None, devices * np.array(plan.shared[at].summand(held)))

    def _add_noise(self) -> None:
        """Add the noise of both servers for every batch.

        The sum of k = 2 * batches discrete Gaussians of scale sigma is drawn as one rounded
        Gaussian with standard deviation sigma * sqrt(k). Unlike the servers' noise, that can be
        seeded.
        """
        generator = np.random.default_rng(self._source.getrandbits(128))
        for at, mechanism in self._plan.shared.items():
            draws = 2 * self._upload_counts.batches(self._metrics[at].period)
            noise = generator.normal(0, mechanism.sigma * draws**0.5, mechanism.length)
            self._count(at, None, np.rint(noise).astype(np.int64))

    def _count(self, at: int, stratum: SimulatedStratum | None, counts: Counts) -> None:
        self._counts[at, stratum] = self._counts.get((at, stratum), 0) + counts

    def _counted(self, at: int, stratum: SimulatedStratum | None) -> tuple[int, Counts]:
        zeros = np.zeros(tally_length(self._metrics[at]), np.int64)
        return self._first_reports[at, stratum], self._counts.get((at, stratum), zeros)


def draw_selected(
    plan: Plan, devices: Sequence[Held], source: random.Random
) -> dict[str, Selected]:
    """Return each metric's tally, if these devices each send one upload with all metrics due."""
    upload_counts, marks = SimulatedUploadCounts(plan), plain_marks(plan)
    uploads = [Upload(plan, 0, segment_indexes(plan, {}), marks, held) for held in devices]
    for upload in uploads:
        upload_counts.add(upload)
    tallies = SimulatedTallies(upload_counts, uploads, source)
    return {name: tallies.selected(name) for name in plan.metrics}
