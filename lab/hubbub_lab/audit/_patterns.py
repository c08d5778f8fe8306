"""Choosing a pattern: a property of uploads that is likelier under one input than under another."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub_analysis.arrays import Floats
from hubbub_lab.audit._bounds import Seen, rough_bound
from hubbub_lab.audit._sample import UploadSample
from hubbub_lab.audit._views import Indexes, View

_LEAST_SIGNIFICANCE = 3.0
_WEIGHT_STEPS = 8  # weights are whole numbers, so that a score and its threshold compare exactly


class Pattern(NamedTuple):
    """A test of one part of an upload: add the weights of the `traits` that it has in `view`, and
    see whether the sum reaches `threshold`.
    """

    rough_bound: float
    part: str | None  # a metric, or None for the shape
    view: str
    traits: Indexes
    weights: Floats
    threshold: float

    def shown(self, sample: UploadSample) -> NDArray[np.bool_]:
        """Return whether each upload shows the pattern. An upload without the part does not."""
        uploads, views = sample.parts[self.part]
        shown = np.zeros(sample.size, dtype=bool)
        shown[uploads] = _scores(views[self.view], self.traits, self.weights) >= self.threshold
        return shown

    def seen(self, sample: UploadSample) -> Seen:
        """Count the uploads that show the pattern, among those that have the part."""
        return Seen(int(self.shown(sample).sum()), len(sample.parts[self.part].uploads))


class CombinedPattern(NamedTuple):
    """An upload with one set of due periods shows at least so many of these patterns."""

    rough_bound: float
    patterns: Sequence[Pattern]
    threshold: float
    due: int

    @property
    def view(self) -> str:
        """Return the words for what the pattern looks at."""
        return self.patterns[0].view if len(self.patterns) == 1 else "several reports together"

    def seen(self, sample: UploadSample) -> Seen:
        """Count the uploads that show the pattern, among those with its due periods."""
        counts = _count(self.patterns, sample, self.due)
        return Seen(int((counts >= self.threshold).sum()), len(counts))


def best_pattern(part: str | None, likelier: UploadSample, rarer: UploadSample) -> Pattern | None:
    """Return the pattern in `part` that best tells the two samples apart, or None if none does."""
    patterns = (
        pattern
        for view in likelier.parts[part].views
        for pattern in _candidates(part, view, likelier, rarer)
    )
    best = max(patterns, key=lambda pattern: pattern.rough_bound, default=None)
    return best if best is not None and best.rough_bound > 0 else None


def best_combined_pattern(
    patterns: Sequence[Pattern], likelier: UploadSample, rarer: UploadSample, due: int
) -> CombinedPattern | None:
    """Return the best test of a whole upload whose due periods have the index `due`.

    Losses add up over an upload's reports, so one candidate counts all `patterns`. The other is the
    best pattern alone, since a single leaking part may show more without the rest.
    """
    if not patterns or due not in likelier.due:
        return None
    candidates = []
    for group in ([max(patterns, key=lambda pattern: pattern.rough_bound)], patterns):
        rough, threshold = _best_threshold(_count(group, likelier, due), _count(group, rarer, due))
        candidates.append(CombinedPattern(rough, group, threshold, due))
    return max(candidates, key=lambda pattern: pattern.rough_bound)


def _candidates(
    part: str | None, view: str, likelier: UploadSample, rarer: UploadSample
) -> Iterator[Pattern]:
    """Yield three patterns: the trait whose presence tells most, the trait whose absence tells
    most, and a threshold on a weighted sum of all traits that differ.
    """
    ours, theirs = likelier.parts[part].views[view], rarer.parts[part].views[view]
    (among, width), (among_theirs, _) = ours.shape, theirs.shape
    times, times_theirs = (np.bincount(each.indices, minlength=width) for each in (ours, theirs))
    traits = np.flatnonzero(times + times_theirs)
    if not (among and among_theirs and len(traits)):
        return
    times, times_theirs = times[traits], times_theirs[traits]
    found = rough_bound(times, among, times_theirs, among_theirs)
    missed = rough_bound(among - times, among, among_theirs - times_theirs, among_theirs)
    for rough, weight, threshold in ((found, 1.0, 1), (missed, -1.0, 0)):
        at = int(rough.argmax())
        yield Pattern(rough[at], part, view, traits[[at]], np.array([weight]), threshold)

    traits, weights = _differing(ours, theirs)
    if len(traits) > 1:
        _, cut = _best_threshold(_scores(ours, traits, weights), _scores(theirs, traits, weights))
        yield Pattern(_rough_bound_on_fresh(ours, theirs), part, view, traits, weights, cut)


def _differing(ours: View, theirs: View) -> tuple[Indexes, Floats]:
    """Return the traits whose rates differ by more than noise, and a weight for each.

    A trait is kept if a two-proportion z-test gives more than sqrt(2 ln(traits searched)), which is
    about the largest score that noise alone would give. Its weight is the log odds ratio.
    """
    (among, width), (among_theirs, _) = ours.shape, theirs.shape
    times, times_theirs = (np.bincount(each.indices, minlength=width) for each in (ours, theirs))
    rate, rate_theirs = (times + 0.5) / (among + 1), (times_theirs + 0.5) / (among_theirs + 1)
    pooled = (times + times_theirs + 1) / (among + among_theirs + 2)
    noise = np.sqrt(pooled * (1 - pooled) * (1 / (among + 1) + 1 / (among_theirs + 1)))
    searched = max(int(np.count_nonzero(times + times_theirs)), 1)
    significance = max(math.sqrt(2 * math.log(searched)), _LEAST_SIGNIFICANCE)
    traits = np.flatnonzero(np.abs(rate - rate_theirs) > significance * noise)
    log_odds = np.log(rate / (1 - rate) * (1 - rate_theirs) / rate_theirs)
    return traits, np.round(_WEIGHT_STEPS * log_odds[traits])


def _rough_bound_on_fresh(ours: View, theirs: View) -> float:
    """Return the rough bound of a weighted sum, by two-fold cross-validation. Weights would look
    too good on the uploads that they were fitted to.
    """
    halves = [(ours[first::2], theirs[first::2]) for first in (0, 1)]
    scores = [
        [_scores(view, *_differing(*fitted)) for view in scored]
        for fitted, scored in (halves, halves[::-1])
    ]
    return _best_threshold(*(np.concatenate(both) for both in zip(*scores, strict=True)))[0]


def _scores(view: View, traits: Indexes, weights: Floats) -> Floats:
    by_trait = np.zeros(view.shape[1])
    by_trait[traits] = weights
    return np.asarray(view @ by_trait)


def _count(patterns: Sequence[Pattern], sample: UploadSample, due: int) -> Floats:
    counts = np.sum([pattern.shown(sample) for pattern in patterns], axis=0, dtype=float)
    return np.asarray(counts[sample.due == due])


def _best_threshold(likelier: Floats, rarer: Floats) -> tuple[float, float]:
    """The greatest rough bound of any threshold on these scores, and that threshold."""
    thresholds = np.unique(likelier)
    ours, theirs = (
        len(each) - np.searchsorted(np.sort(each), thresholds) for each in (likelier, rarer)
    )
    rough = rough_bound(ours, len(likelier), theirs, len(rarer))
    best = int(rough.argmax())
    return float(rough[best]), float(thresholds[best])
