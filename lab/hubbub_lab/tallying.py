"""The tallies that servers would reach from known values, with seeded noise and no cryptography."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from hubbub import Plan
from hubbub.core.marks import plain_marks
from hubbub.core.periods import period_start
from hubbub.core.seal import Upload, draw_reports, draw_symbols, segment_indexes
from hubbub_analysis.arrays import Counts
from hubbub_analysis.batches import BatchKey, batch_key
from hubbub_analysis.counting import count_reports, selected_of, sources, tally_length
from hubbub_analysis.tallies import Selected
from hubbub_lab.devices import Held

Due = frozenset[str]
_CHUNK = 2000  # uploads that are randomized, then counted together


class UploadCounts:
    """Counts uploads by what they say in the clear, which randomizing does not change."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._uploads: Counter[tuple[Due, int, tuple[int, ...], bool]] = Counter()

    def add(self, upload: Upload) -> None:
        """Count one upload. Its segments matter only in secure mode, where they split batches."""
        segments = upload.segments if self.plan.secure else ()
        self._uploads[upload.marks.due, upload.start, tuple(segments), upload.marks.new] += 1

    @property
    def uploads(self) -> int:
        """Return the number of uploads that were added."""
        return self._uploads.total()

    def by_due(self, period: str) -> Counter[Due]:
        """Count the uploads in which `period` is due, by the whole set of periods due in them."""
        found = Counter[Due]()
        for (due, *_), uploads in self._due(period):
            found[due] += uploads
        return found

    def turnout(self, period: str) -> Counts:
        """Return the number of uploads in each period of this kind, such as in each month."""
        found = Counter[int]()
        for (_, start, *_), uploads in self._due(period):
            found[period_start(period, start)] += uploads
        return np.array(list(found.values()), np.int64)

    def batches(self, period: str) -> int:
        """Return how many batches the aggregator would reveal for this kind of period, if no upload
        came late.
        """
        combinations: dict[tuple[int, ...], int] = {}
        keys: set[BatchKey] = {
            batch_key(period, start, combinations.setdefault(segments, len(combinations)), new)
            for (_, start, segments, new), _ in self._due(period)
        }
        return len(keys)

    def effective_draw_probability(self, name: str) -> float:
        """Return one probability of being drawn that stands for all of a metric's uploads.

        The metric is drawn with probability p[d] in the n[d] uploads whose due periods are d. Each
        such stratum is estimated apart and weighted by n[d] / n, so the noise variance is
        proportional to sum(n[d] / p[d]) / n**2. A single probability p gives 1 / (n * p). The two
        are equal at the weighted harmonic mean:

            p = n / sum(n[d] / p[d])
        """
        index = list(self.plan.metrics).index(name)
        by_due = self.by_due(self.plan.metrics[name].period)
        weighted = (uploads / self.plan.draws[due].chance(index) for due, uploads in by_due.items())
        return by_due.total() / sum(weighted)

    def _due(self, period: str) -> Iterator[tuple[tuple[Due, int, tuple[int, ...], bool], int]]:
        return (entry for entry in self._uploads.items() if period in entry[0][0])


class SimulatedTallies:
    """Randomizes each of `uploads` once and adds up the reports, as the servers would.

    `upload_counts` must have counted the same uploads.
    """

    def __init__(
        self,
        upload_counts: UploadCounts,
        uploads: Iterable[tuple[Due, Held]],
        source: random.Random,
    ) -> None:
        self._upload_counts, self._plan, self._source = upload_counts, upload_counts.plan, source
        self._metrics = list(self._plan.metrics.values())
        # By metric index and stratum. Shared reports have one stratum, as every upload has them.
        self._reports: Counter[tuple[int, Due | None]] = Counter()
        self._counts: dict[tuple[int, Due | None], Counts] = {}
        rest = iter(uploads)
        while chunk := list(islice(rest, _CHUNK)):
            self._add(chunk)
        if self._plan.secure:
            self._add_noise()

    def selected(self, name: str) -> Selected:
        """Return the tally of a metric that a query of all the uploads would read from a store."""
        plan, period = self._plan, self._plan.metrics[name].period
        indexes = {source: list(plan.metrics).index(source) for source in sources(plan, name)}
        by_due = self._upload_counts.by_due(period)
        strata: Sequence[tuple[Due | None, int, int]]
        if plan.shared.keys() & indexes.values():
            strata = [(None, by_due.total(), self._upload_counts.batches(period))]
        else:
            strata = [(due, uploads, 0) for due, uploads in by_due.items()]
        rows = [
            (uploads, {each: self._counted(at, due) for each, at in indexes.items()}, batches)
            for due, uploads, batches in strata
        ]
        return replace(selected_of(plan, name, rows), turnout=self._upload_counts.turnout(period))

    def _add(self, chunk: Iterable[tuple[Due, Held]]) -> None:
        plan, below = self._plan, self._source.randrange
        local: dict[tuple[int, Due], list[bytes]] = defaultdict(list)
        shared: Counter[tuple[int, tuple[int, ...]]] = Counter()
        for due, held in chunk:
            if not plan.secure:
                for at, report in draw_reports(plan, held, below, due).items():
                    local[at, due].append(report)
                continue
            for at, symbols in draw_symbols(plan, held, below, due).items():
                if at in plan.shared:
                    shared[at, tuple(symbols)] += 1
                else:
                    local[at, due].append(self._metrics[at].mechanism.report(symbols, below))
        for (at, due), reports in local.items():
            matrix = np.frombuffer(b"".join(reports), np.uint8).reshape(len(reports), -1)
            self._count(at, due, len(reports), count_reports(self._metrics[at], matrix))
        for (at, alike), devices in shared.items():
            self._count(at, None, devices, devices * np.array(plan.shared[at].summand(alike)))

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
            self._count(at, None, 0, np.rint(noise).astype(np.int64))

    def _count(self, at: int, due: Due | None, reports: int, counts: Counts) -> None:
        self._reports[at, due] += reports
        self._counts[at, due] = self._counts.get((at, due), 0) + counts

    def _counted(self, at: int, due: Due | None) -> tuple[int, Counts]:
        zeros = np.zeros(tally_length(self._metrics[at]), np.int64)
        return self._reports[at, due], self._counts.get((at, due), zeros)


def draw_selected(
    plan: Plan, devices: Sequence[Held], source: random.Random
) -> dict[str, Selected]:
    """Return each metric's tally, if these devices each send one upload with all metrics due."""
    upload_counts, marks = UploadCounts(plan), plain_marks(plan)
    for held in devices:
        upload_counts.add(Upload(plan, 0, segment_indexes(plan, {}), marks, held))
    tallies = SimulatedTallies(upload_counts, ((marks.due, held) for held in devices), source)
    return {name: tallies.selected(name) for name in plan.metrics}
