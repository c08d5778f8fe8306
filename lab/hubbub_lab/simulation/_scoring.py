"""Judging one metric's answers, run after run, by the truth."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, reduce
from typing import Any

from msgspec import UNSET, UnsetType

from hubbub.core.metrics.base import Metric
from hubbub_analysis.caps import HeldSets, best_cap, cap_errors, held_sets
from hubbub_analysis.figures import Figure
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.shapes import AnyAnswer
from hubbub_lab.simulation._results import CapAdvice, CapError, Compared, Gap, MetricResult, covers
from hubbub_lab.tallying import SimulatedUploadCounts

Column = Callable[[], Iterable[Any]]  # gives one metric's held values anew
_MAIN = ("item", "mean", "vector")  # the figures that the others are derived from
_MISSED_SHOWN = 10


class _Score:
    """How the figures of all runs compare with one truth."""

    def __init__(self, truth: Mapping[str, float], open_ended: bool = False) -> None:
        self.truth = truth
        # A mean that no device recorded has no truth, while a string that none held has a share.
        self._absent = 0.0 if open_ended else None
        self._judged = self._covered = self._estimated = 0
        self._squares = 0.0

    def true(self, name: str) -> float | None:
        return self.truth.get(name, self._absent)

    def add(self, figures: Iterable[Figure]) -> None:
        for figure in figures:
            if (true := self.true(figure.name)) is not None:
                self._judged += 1
                self._covered += covers(figure.low, figure.high, true)
                if figure.value is not None:
                    self._estimated += 1
                    self._squares += (figure.value - true) ** 2

    @property
    def rmse(self) -> float | None:
        """Return sqrt(mean((estimate - truth)**2)), over all figures of all runs."""
        return math.sqrt(self._squares / self._estimated) if self._estimated else None

    @property
    def coverage(self) -> float | None:
        """Return the share of intervals that held the truth."""
        return self._covered / self._judged if self._judged else None


class MetricScorer:
    """Compares one metric's answers with the truth.

    `recorded` gives a value for each device in each of the metric's periods, and `sent` a value for
    each upload in which the metric is due. They differ only where devices send early. For a
    followed metric, `sent` gives a list of what each of a period's check-ins covered.
    """

    def __init__(
        self, upload_counts: SimulatedUploadCounts, name: str, sent: Column, recorded: Column | None
    ) -> None:
        metric = upload_counts.plan.metrics[name]
        self._upload_counts, self._metric, kind = upload_counts, metric, kind_of(metric)
        self._open_ended = kind.open_ended
        self._sets = held_sets(metric, sent)
        if metric.followed:
            sent = partial(_merged, metric, sent)
        self._main, self._derived = _scores(metric, recorded or sent)
        self._sent = _scores(metric, sent)[0] if recorded else None
        self._cut = _Score(self._sets.cut_truth()) if self._sets else None
        self._shown: AnyAnswer | None = None
        self._suppressed = 0

    def add(self, answer: AnyAnswer) -> None:
        """Score the answer of one run. The first answer that has estimates is kept to be shown."""
        self._suppressed += answer.suppressed
        if self._shown is None or (self._shown.suppressed and not answer.suppressed):
            self._shown = answer
        main, derived = _split(answer)
        self._derived.add(derived)
        for score in filter(None, (self._main, self._sent, self._cut)):
            score.add(main)

    def result(self) -> MetricResult:
        """Return the scores over all answers. At least one must have been added."""
        answer = self._shown
        assert answer is not None
        batches = self._upload_counts.batches(answer.period) if answer.trust == "secure" else 0
        main, derived = _split(answer)
        return MetricResult(
            metric=answer.metric,
            type=answer.type,
            period=answer.period,
            followed=answer.followed,
            uploads=answer.uploads,
            reports=answer.reports,
            check_ins=answer.check_ins,
            batches=batches,
            suppressed_runs=self._suppressed,
            rmse=self._main.rmse,
            coverage=self._main.coverage,
            warnings=[] if answer.suppressed else answer.warnings,
            figures=[self._beside_truth(each) for each in (*main, *self._not_estimated(main))],
            derived=[_compared(each, self._derived) for each in derived],
            derived_coverage=self._derived.coverage,
            gap=self._gap(),
            max_items=self._cap_advice(self._sets, batches) if self._sets else UNSET,
        )

    def _not_estimated(self, figures: Iterable[Figure]) -> list[Figure]:
        """The largest truths that got no estimate."""
        truth, named = self._main.truth, {figure.name for figure in figures}
        missed = sorted((name for name in truth if name not in named), key=lambda it: -truth[it])
        is_share = self._open_ended or bool(self._metric.items)
        shown = missed[:_MISSED_SHOWN] if self._open_ended else missed
        return [Figure("item", name, None, None, None, is_share) for name in shown]

    def _beside_truth(self, figure: Figure) -> Compared:
        compared = _compared(figure, self._main)
        if self._sent:
            compared.sent = self._sent.true(figure.name)
        return compared

    def _gap(self) -> Gap | UnsetType:
        if not self._sent:
            return UNSET
        names = {**self._main.truth, **self._sent.truth}
        pairs = {name: (self._sent.true(name), self._main.true(name)) for name in names}
        gaps = {name: a - b for name, (a, b) in pairs.items() if a is not None and b is not None}
        if not gaps:
            return UNSET
        name = max(gaps, key=lambda name: abs(gaps[name]))
        return Gap(name, gaps[name], self._sent.coverage)

    def _cap_advice(self, sets: HeldSets, batches: int) -> CapAdvice:
        errors = cap_errors(
            sets, self._upload_counts.effective_draw_probability(self._metric.name), batches
        )
        return CapAdvice(
            current=sets.cap,
            best=best_cap(errors),
            sets_cut=sets.share_cut(),
            coverage_after_cut=self._cut.coverage if self._cut else None,
            expected=[CapError(cap, error) for cap, error in errors.items()],
        )


def _merged(metric: Metric, by_check_in: Column) -> Iterator[Any]:
    """Yield all that each period's check-ins covered together."""
    for check_ins in by_check_in():
        covered = [new for new in check_ins if new is not None]
        yield reduce(metric.merge, covered) if covered else None


def _scores(metric: Metric, held: Column) -> tuple[_Score, _Score]:
    """Return empty scores for a metric's main figures, and for those derived from them."""
    kind = kind_of(metric)
    truth = kind.true_figures(metric, held()).items()
    main = {name: true for (figure, name), true in sorted(truth) if figure in _MAIN}
    derived = {name: true for (figure, name), true in truth if figure not in _MAIN}
    return _Score(main, kind.open_ended), _Score(derived)


def _split(answer: AnyAnswer) -> tuple[list[Figure], list[Figure]]:
    figures = [] if answer.suppressed else list(answer.figures())
    return [f for f in figures if f.figure in _MAIN], [f for f in figures if f.figure not in _MAIN]


def _compared(figure: Figure, score: _Score) -> Compared:
    name = figure.name
    return Compared(name, score.true(name), figure.value, figure.low, figure.high, figure.is_share)
